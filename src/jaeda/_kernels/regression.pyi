from jaeda.core.rows import Array

def error_totals(truth: Array, pred: Array, weights: Array | None) -> Array:
    """Two rows: each output's weighted squared errors, and absolute ones. Both are float32, or float64."""

def moments(truth: Array, weights: Array | None) -> Array:
    """Three rows: a value of each output, its mean less that value, and its weighted squared deviations."""

def sort_keys(values: Array, low: float, high: float, keys: Array, /) -> None:
    """Fills the uint64 `keys` with the leading bits of each float64 value, and then its index."""

def doubled_ranks(values: Array, keys: Array, /) -> Array:
    """Given the sorted keys: for each value, the first plus the last rank of its ties, as uint32."""

def centred_product(first: Array, second: Array, /) -> float:
    """The sum of the products of two sides' doubled ranks, each less its mean."""

def pair_totals(keys: Array, weights: Array | None) -> tuple[float, float, float, float, float, float]:
    """Of ascending keys, each with one doubled rank in its high half and another in its low half.

    The mass of the discordant pairs; the total mass; the sums of the squared masses of the ties in the first
    rank, the second, and both; and the number of distinct ranks on the side that has fewer.
    """

"""Agreement in pairs of examples, and in information."""

import math

import numpy as np

from jaeda.clustering._contingency import Contingency
from jaeda.core.rows import Array
from jaeda.core.threads import parallel_map, spans

_CHUNK_PAIRS = 1 << 10


def pairs_together(table: Contingency) -> tuple[float, float, float, float]:
    """The pairs that share both a class and a cluster, a class, and a cluster; and all the pairs."""
    sizes = (table.cells, table.classes, table.clusters, table.cells.sum(keepdims=True))
    both, true, found, every = (float((each * (each - 1)).sum() / 2) for each in sizes)
    return both, true, found, every


def _are_alike(table: Contingency) -> bool:
    return len(table.cells) == np.count_nonzero(table.classes) == np.count_nonzero(table.clusters)


def adjusted_rand_index(table: Contingency) -> float:
    if _are_alike(table):
        return 1.0
    both, true, found, every = pairs_together(table)
    neither = every - true - found + both
    surplus = both * neither - (true - both) * (found - both)
    return float(np.divide(2 * surplus, true * (every - found) + found * (every - true)))


def rand_index(table: Contingency) -> float:
    both, true, found, every = pairs_together(table)
    return 1.0 if _are_alike(table) else float(1 - np.divide(true + found - 2 * both, every))


def fowlkes_mallows_index(table: Contingency) -> float:
    both, true, found, _ = pairs_together(table)
    return both / math.sqrt(true * found) if min(both, true, found) > 0 else 0.0


def entropy(sizes: Array) -> float:
    shares = sizes[sizes > 0] / sizes.sum()
    return float(-(shares * np.log(shares)).sum()) if len(shares) > 1 else 0.0


def information(table: Contingency) -> float:
    if min(np.count_nonzero(table.classes), np.count_nonzero(table.clusters)) < 2:
        return 0.0
    total = table.cells.sum()
    lifts = table.cells / table.classes[table.rows] * (total / table.clusters[table.columns])
    return max(0.0, float((table.cells * np.log(lifts)).sum() / total))


def known_share(table: Contingency, sizes: Array) -> float:
    """The share of one side's entropy that the other side tells."""
    return min(1.0, information(table) / whole) if (whole := entropy(sizes)) else 1.0


def v_score(table: Contingency, beta: float) -> float:
    pure, whole = known_share(table, table.classes), known_share(table, table.clusters)
    return (1 + beta) * pure * whole / (beta * pure + whole) if pure and whole else 0.0


def normalised_information(table: Contingency, average: str, adjusted: bool) -> float:
    if _are_alike(table):
        return 1.0
    low, high = sorted([entropy(table.classes), entropy(table.clusters)])
    if not low:
        return 0.0
    means = {"min": low, "geometric": math.sqrt(low * high), "arithmetic": (low + high) / 2, "max": high}
    most, chance = means[average], _expected_information(table) if adjusted else 0.0
    return min(1.0, (information(table) - chance) / (most - chance)) if most - chance > 1e-12 else math.nan


def _expected_information(table: Contingency) -> float:
    """Over all partitions with these sizes (Vinh, Epps and Bailey, 2010). Equal sizes share the work."""
    (classes, of_classes), (clusters, of_clusters) = (
        np.unique(np.ceil(sizes[sizes > 0] - 1e-6), return_counts=True) for sizes in table[3:]
    )
    total = max(float(classes @ of_classes), float(clusters @ of_clusters))

    def of_chunk(chunk: slice) -> float:
        rows, columns = np.divmod(np.arange(chunk.start, chunk.stop), len(clusters))
        terms = _expected_terms(classes[rows, np.newaxis], clusters[columns, np.newaxis], total)
        return float((terms * of_classes[rows] * of_clusters[columns]).sum())

    return sum(parallel_map(of_chunk, spans(len(classes) * len(clusters), _CHUNK_PAIRS)))


def _expected_terms(true: Array, found: Array, total: float) -> Array:
    """A cell's count is hypergeometric. Its chances follow by ratios from the mode, until they vanish."""
    mean, mode = true * found / total, np.floor((true + 1) * (found + 1) / (total + 2))
    steps = np.arange(1, 9 * math.sqrt(mean.max()) + 18)
    above, below, rest = mode + steps, mode - steps, total - true - found
    rising = (true - above + 1) * (found - above + 1) / (above * (rest + above))
    falling = (below + 1) * (rest + below + 1) / ((true - below) * (found - below))
    chances = np.hstack(
        [np.ones_like(mode), *(ratios.clip(0).cumprod(axis=1) for ratios in (rising, falling))]
    )
    counts = np.hstack([mode, above, below]).clip(0)
    return np.asarray(
        (chances * counts * np.log(counts.clip(1) / mean)).sum(axis=1) / chances.sum(axis=1) / total
    )

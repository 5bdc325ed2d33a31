from jaeda.core.rows import Array

def error_totals(truth: Array, pred: Array, weights: Array | None, squared: bool) -> Array:
    """Each output's weighted sum of squared or absolute errors. Both sides are float32, or both float64."""

def moments(truth: Array, weights: Array | None) -> Array:
    """Three rows: a value of each output, its mean less that value, and its weighted squared deviations."""

from jaeda.core.rows import Array

def pairs_by_group(groups: Array, count: int, scores: Array, clicks: Array, non_clicks: Array) -> Array:
    """For each group: its clicks, its non-clicks, and its rightly ordered pairs, with ties as halves."""

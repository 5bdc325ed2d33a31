"""ROC AUC or average precision of many small problems at once, without weights."""

import numpy as np

from jaeda._kernels.classification import rank_in_columns
from jaeda.core.rows import Array
from jaeda.core.threads import parallel_map, spans

FEW_POSITIVES = 64
"""Up to here, comparing each positive with its whole column costs less than sorting the column."""

_CHUNK_CELLS = 1 << 21


def column_areas(scores: Array, rows: Array, columns: Array, is_auc: bool) -> Array:
    """Each column as a problem of its own, whose few positives are at these places. NaN where it has none."""
    size, width = scores.shape
    order = np.argsort(columns, kind="stable")
    rows, columns, counts = rows[order], columns[order], np.bincount(columns, minlength=width)
    positives = np.full((counts.max(), width), np.nan, scores.dtype)
    layers = np.arange(len(rows)) - (np.cumsum(counts) - counts)[columns]
    positives[layers, columns] = scores[rows, columns]
    ranks = np.zeros((2, *positives.shape))
    for some in spans(size, 8 * (step := 64 * (1 + _CHUNK_CELLS // width // 64))):
        chunks = [scores[some][span] for span in spans(some.stop - some.start, step)]
        ranks += sum(
            parallel_map(lambda chunk: rank_in_columns(np.ascontiguousarray(chunk), positives), chunks)
        )
    with np.errstate(invalid="ignore", divide="ignore"):
        if is_auc:
            return np.asarray((ranks.sum(axis=(0, 1)) - counts**2) / (2 * counts * (size - counts)))
        precisions = (counts - rank_in_columns(positives, positives)[0]) / (size - ranks[0])
        return np.asarray(np.where(np.isnan(positives), 0, precisions).sum(axis=0) / counts)


def row_areas(scores: Array, marks: Array, is_auc: bool) -> Array:
    """Each row as a problem of its own."""
    order = np.argsort(-scores, axis=1)
    scores, marks = np.take_along_axis(scores, order, axis=1), np.take_along_axis(marks, order, axis=1)
    width = scores.shape[1]
    starts_tie = np.diff(scores, axis=1, prepend=np.inf, append=-np.inf) != 0
    # For each score, how many of its row are above it, and how many reach it.
    above = np.maximum.accumulate(np.where(starts_tie[:, :-1], np.arange(width), 0), axis=1)
    reached = np.minimum.accumulate(
        np.where(starts_tie[:, 1:], np.arange(1, width + 1), width)[:, ::-1], axis=1
    )[:, ::-1]
    running = np.pad(marks.cumsum(axis=1), ((0, 0), (1, 0)))
    found, positives = np.take_along_axis(running, reached, axis=1), running[:, -1]
    with np.errstate(invalid="ignore"):
        if not is_auc:
            return np.asarray((marks * found / reached).sum(axis=1) / positives)
        wrong = (above - np.take_along_axis(running, above, axis=1) + reached - found) / 2
        return np.asarray(1 - (marks * wrong).sum(axis=1) / (positives * (width - positives)))

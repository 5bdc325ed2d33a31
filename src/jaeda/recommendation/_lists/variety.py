"""How unlike one another the items of a list are."""

import math
from typing import Annotated, Any, Literal

import numpy as np

from jaeda._kernels import recommendation as kernel
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Array
from jaeda.recommendation._lists.batch import ListBatch, PerUser, mean_over_users
from jaeda.recommendation._lists.task import TASK
from jaeda.retrieval._metrics import Depth
from jaeda.retrieval._ranking import share

__all__ = ["diversity"]


def _padded(rows: Array, multiple: int, dtype: Any) -> Array:
    padded = np.zeros((len(rows), -(-rows.shape[1] // multiple) * multiple), dtype)
    padded[:, : rows.shape[1]] = rows
    return padded


def _unit_vectors(features: Array) -> Array:
    vectors = _padded(features, 8, np.float64)
    # Scaled by the largest entry first, lest the squares overflow or vanish.
    largest = np.maximum(vectors.max(axis=1, initial=0), -vectors.min(axis=1, initial=0))
    vectors /= np.where(largest > 0, largest, 1)[:, np.newaxis]
    vectors /= np.sqrt(np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1))[:, np.newaxis]
    return vectors


def _bit_sets(features: Array) -> Array:
    return _padded(np.packbits(features != 0, axis=1), 8, np.uint8).view(np.uint64)


def _diversity(batch: ListBatch, k: int | None, distance: str) -> PerUser:
    features, top = batch.features("diversity")[batch.catalogue_places("diversity")], batch.top(k)
    pairs = top.lengths * (top.lengths - 1) // 2
    if distance == "cosine":
        sums = np.maximum(pairs - top.sums(kernel.pair_products, _unit_vectors(features)), 0)
    elif distance == "jaccard":
        sums = top.sums(kernel.pair_jaccard, _bit_sets(features))
    elif ((features == 0) | (features == 1)).all():
        sums = top.sums(kernel.pair_differing_bits, _bit_sets(features))
    else:
        sums = top.sums(kernel.pair_differing_values, np.ascontiguousarray(features, np.float64))
    return PerUser(batch.by_user(share(sums, pairs)), batch.retrieved > 0, {"features": features.shape[1]})


@TASK.metric(
    bounds=(0, math.inf),
    better="higher",
    formula=(
        "the mean distance between the pairs of items in a list's top k, or 0 for a single item (some "
        "report the similarity instead). cosine: 1 − the cosine of the features, and 1 if either is all "
        "zeros. jaccard: 1 − features that both have ÷ features that either has, where any value but 0 is "
        "had. hamming: the number of features that differ"
    ),
    use="To see whether a list offers a choice, or more of the same.",
    reference="RecTools (IntraListDiversity); SciPy (cosine, jaccard)",
    undefined="when no user has a list",
)
def diversity(
    *,
    k: Depth = None,
    distance: Annotated[
        Literal["cosine", "jaccard", "hamming"], Help("How two items' features are compared.")
    ] = "cosine",
    items: Any = None,
    features: Any = None,
) -> Measure:
    """Intra-list diversity: how far apart the items of a list are."""
    return mean_over_users(_diversity, k=k, distance=distance)

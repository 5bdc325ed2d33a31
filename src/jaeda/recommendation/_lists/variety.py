"""How unlike one another the items of a list are."""

import math
from typing import Annotated, Any, Literal

import numpy as np

from jaeda._kernels import recommendation as kernel
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Array
from jaeda.recommendation._lists.batch import ListBatch, PerUser, Top, mean_over_users
from jaeda.recommendation._lists.features import Features, as_sparse
from jaeda.recommendation._lists.task import TASK
from jaeda.retrieval._items import encoded
from jaeda.retrieval._options import Depth
from jaeda.retrieval._queries import share

__all__ = ["diversity"]

_FEW_FEATURES = 64
"""Up to this many, vector instructions beat following the stored entries."""


def _padded(rows: Array, multiple: int, dtype: type) -> Array:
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


def _sparse_distances(top: Top, features: Features, distance: str, pairs: Array) -> Array:
    """The cost follows the stored entries, and only for jaccard the square of a list's length."""
    rows = as_sparse(features)
    starts, values, sizes = rows.indptr.astype(np.int64), rows.data.astype(np.float64), np.diff(rows.indptr)
    columns = encoded(rows.indices.astype(np.int64))[0]
    if distance == "jaccard":
        return top.sums(kernel.sparse_jaccard, starts, columns)
    if distance == "cosine":
        owners, largest = np.repeat(np.arange(len(sizes)), sizes), np.zeros(len(sizes))
        np.maximum.at(largest, owners, np.abs(values))
        values /= largest[owners]
        values /= np.sqrt(np.bincount(owners, values**2))[owners]
        return np.asarray(pairs - top.sums(kernel.sparse_products, starts, columns, values))
    # A feature differs if either item has it, unless both have it with one value.
    ones, (codes, distinct) = np.ones(len(values)), encoded(values.view(np.int64))
    both = alike = top.sums(kernel.sparse_products, starts, columns, ones)
    if len(distinct) > 1:
        valued = encoded(columns.astype(np.int64) * len(distinct) + codes)[0]
        alike = top.sums(kernel.sparse_products, starts, valued, ones)
    return np.asarray((top.lengths - 1) * top.sums(kernel.list_sums, sizes.astype(np.float64)) - both - alike)


def _diversity(batch: ListBatch, k: int | None, distance: str) -> PerUser:
    features, top = batch.features("diversity")[batch.catalogue_places("diversity")], batch.top(k)
    pairs, width = top.lengths * (top.lengths - 1) // 2, features.shape[1]
    if not isinstance(features, np.ndarray) and width <= _FEW_FEATURES:
        features = features.toarray()
    if distance == "hamming" or not isinstance(features, np.ndarray):
        sums = _sparse_distances(top, features, distance, pairs)
    elif distance == "cosine":
        sums = pairs - top.sums(kernel.pair_products, _unit_vectors(features))
    else:
        sums = top.sums(kernel.pair_jaccard, _bit_sets(features))
    return PerUser(batch.by_unit(share(np.maximum(sums, 0), pairs)), batch.retrieved > 0, {"features": width})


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

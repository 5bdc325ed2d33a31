"""The recommendation task: what users went on to choose, and the lists that they were given."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.details import Detail
from jaeda.core.errors import InputError, warn
from jaeda.core.inputs import Inputs, Keyword
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Coded, take
from jaeda.core.task import Task
from jaeda.recommendation._lists.batch import ListBatch
from jaeda.recommendation._lists.catalogue import Catalogue, read_catalogue
from jaeda.recommendation._lists.shown import exposure_details
from jaeda.retrieval._details import ranking_details
from jaeda.retrieval._ids import Items, distinct_texts, with_one_vocabulary
from jaeda.retrieval._lists import Lists, Nouns, in_rank_order
from jaeda.retrieval._pairing import (
    matched,
    ranked_fields,
    require_overlap,
    unit_columns,
    units_of,
    warn_of_gaps,
    warn_of_swap,
)
from jaeda.retrieval._ranking import Ranking
from jaeda.retrieval._reader import Field, Reader

USER_COLUMNS = ("user_id", "userid", "user", "uid", "customer_id")
ITEM_COLUMNS = ("item_id", "itemid", "item", "iid", "movie_id", "movieid", "product_id", "article_id")
_FIELD = Field(
    Nouns("user", "users", "item"),
    owner_names=USER_COLUMNS,
    item_names=ITEM_COLUMNS,
    item_keyword="item_column",
    is_search=False,
)
_RATINGS = ("rating", "weight", "score")


def _intake(inputs: Inputs) -> Iterator[ListBatch]:
    reader, metrics = Reader(_FIELD, inputs), inputs.metrics
    ranking = [metric for metric in metrics if isinstance(metric.measure.statistic, Ranking)]
    needy = ranking or [metric for metric in metrics if metric.definition.name == "serendipity"]
    if inputs.pred is None and metrics and not needy:
        inputs = replace(inputs, truth=None, pred=inputs.truth)  # A lone input is the lists.
    if inputs.truth is None and needy:
        raise InputError(f"The truth is missing, and {needy[0].spec} needs it.")
    truth = None if inputs.truth is None else reader.judgements(inputs.truth)
    lists = reader.ranking(inputs.pred)
    if truth is not None:
        warn_of_swap(truth, lists)
    lists = in_rank_order(lists)
    history, baseline, catalogue = _further_data(inputs, reader)
    reader.finish()
    if inputs.has_user_ids and (truth or lists).owners is None and (personal := history or baseline):
        warn(
            f"The users are matched with {personal.name} by their position, not by ids. To match by id, give "
            "the truth as dict(zip(users, rows))."
        )
    if truth is None:
        nothing = Items(np.zeros(0, np.int64))
        truth = Lists("the users", lists.nouns, lists.owners, np.zeros(len(lists) + 1, np.int64), nothing)
    if not len(truth):
        return
    truth, lists, history, baseline, catalogue = _with_equal_keys(truth, lists, history, baseline, catalogue)
    units, in_truth = units_of(lists, truth), len(truth)
    require_overlap(truth, lists.name, lists.ids(), units)
    if len(ranking) < len(metrics) or (not metrics and (history or catalogue)):
        truth, units = _with_every_user(truth, lists, units)
    run = matched(truth, lists, units, by_key=True)
    fields = ranked_fields(truth, run)
    if ranking or (not metrics and inputs.truth is not None):
        warn_of_gaps(truth, run, fields, ranking)
    yield ListBatch(
        **fields,
        columns=unit_columns(truth, lists, units, in_truth),
        catalogue_size=catalogue and len(catalogue.items.keys),
        truth=truth,
        lists=lists,
        units=units,
        history=history,
        baseline=baseline,
        catalogue=catalogue,
    )


def _further_data(inputs: Inputs, reader: Reader) -> tuple[Lists | None, Lists | None, Catalogue | None]:
    """Only what the metrics use is read."""
    metrics = inputs.metrics
    used = {name for metric in metrics for name in metric.definition.data}
    if any(metric.options.get("collection_size", 0) is None for metric in metrics):
        used.add("items")
    given = {
        name: Path(source) if isinstance(source, os.PathLike) else source
        for name, source in inputs.keywords.items()
        if name in used or not metrics
    }
    history = baseline = catalogue = None
    if "history" in given:
        rated = any(metric.options.get("min_rating") is not None for metric in metrics)
        history = reader.interactions(given["history"], "the history", _RATINGS if rated else ())
        if not len(history.items.keys):
            raise InputError(f"There are no interactions in {history.name}.")
    if "baseline" in given:
        baseline = in_rank_order(reader.ranking(given["baseline"], "the baseline"))
    if "items" in given:
        catalogue = read_catalogue(given["items"], reader, inputs.keywords)
    return history, baseline, catalogue


def _with_equal_keys(*sides: Any) -> list[Any]:
    present = [side.items for side in sides if side is not None]
    if not any(items.text for items in present):
        return list(sides)
    shared = iter(with_one_vocabulary(present))
    return [None if side is None else replace(side, items=next(shared)) for side in sides]


def _with_every_user(truth: Lists, lists: Lists, units: Array) -> tuple[Lists, Array]:
    """Users who have a list but are not in the truth follow the others, with no judgements."""
    if not len(strangers := np.flatnonzero(units < 0)):
        return truth, units
    sides: tuple[Any, Any] = (truth.ids(), take(lists.ids(), strangers))
    owners: Array | Coded
    if any(isinstance(side, Coded) for side in sides):
        owners = distinct_texts([str(user) for side in sides for user in side.tolist()])
    else:
        owners = np.concatenate(sides)
    units[strangers] = len(truth) + np.arange(len(strangers))
    return replace(truth, owners=owners, offsets=np.pad(truth.offsets, (0, len(strangers)), "edge")), units


def _default_metrics(batch: ListBatch) -> list[str]:
    judged = bool(batch.judged.any())
    names = (
        ["precision", "recall", "ndcg", "map", "mrr", "hit_rate"] if judged else ["user_coverage", "entropy"]
    )
    if batch.catalogue is not None:
        names += ["coverage", "gini"]
    if batch.history is not None:
        names.append("novelty")
    if judged and (batch.history is not None or batch.baseline is not None):
        names.append("serendipity")
    if batch.catalogue is not None and batch.catalogue.read_features is not None:
        try:
            batch.features("diversity")
            names.append("diversity")
        except InputError as error:
            warn(f"diversity is left out. {error}")
    return [f"{name}@10" for name in names]


def _details(scored: Scored) -> dict[str, Detail]:
    return ranking_details(scored) | exposure_details(scored)


TASK = Task(
    "recommendation",
    summary="Recommended lists: their accuracy, coverage, novelty, serendipity and diversity.",
    unit="user",
    files="Two tables: what users chose (user_id, item_id), then their lists (also rank or score).",
    intake=_intake,
    default_metrics=_default_metrics,
    keywords=(
        Keyword(
            "history", "What the users had before: a table of user_id, item_id and perhaps rating.", "path"
        ),
        Keyword("items", "The catalogue: a table of item_id, whose other columns are features.", "path"),
        Keyword("baseline", "A primitive recommender's lists, for serendipity.", "path"),
        Keyword(
            "features",
            "The columns of the items that diversity uses, separated by commas. Text is read as tags parted "
            "by |.",
            "text",
        ),
        *_FIELD.keywords("The truth's column of grades, such as rating. Without it every row is relevant."),
    ),
    details=_details,
)

"""The retrieval task: judgements and a run."""

from collections.abc import Iterator
from pathlib import Path

from jaeda.core.inputs import Inputs, Keyword
from jaeda.core.task import Task
from jaeda.retrieval import _pairing as pairing
from jaeda.retrieval._details import ranking_details
from jaeda.retrieval._ranking import RankedBatch
from jaeda.retrieval._reader import Field, Reader
from jaeda.retrieval._trec import NOUNS, streamed

_FIELD = Field(
    NOUNS,
    owner_names=("query_id", "qid", "q_id", "queryid", "topic_id", "query", "topic"),
    item_names=(
        "doc_id",
        "docid",
        "docno",
        "corpus_id",
        "document_id",
        "passage_id",
        "pid",
        "doc",
        "document",
    ),
    item_keyword="doc_column",
    is_search=True,
)


def _intake(inputs: Inputs) -> Iterator[RankedBatch]:
    reader, pred = Reader(_FIELD, inputs), inputs.pred
    truth = reader.judgements(inputs.truth)
    if not len(truth):
        return
    is_trec = isinstance(pred, Path) and truth.owners is not None and reader.format_of(pred) == "trec"
    if is_trec and (run := streamed(pred, truth)):
        name, columns = str(pred), truth.columns
    else:
        lists = reader.ranking(pred)
        pairing.warn_of_swap(truth, lists)
        run, name = pairing.matched(truth, lists, pairing.units_of(lists, truth)), lists.name
        columns = pairing.unit_columns(truth, lists, run.units, len(truth))
    reader.finish()
    pairing.require_overlap(truth, name, run.owners, run.units)
    fields = pairing.ranked_fields(truth, run)
    pairing.warn_of_gaps(truth, run, fields, inputs.metrics)
    yield RankedBatch(**fields, columns=columns)


TASK = Task(
    "retrieval",
    summary="Ranked search results against relevance judgements.",
    unit="query",
    files="Judgements, then a run: each a TREC file, BEIR's TSV, JSON or a table.",
    intake=_intake,
    default_metrics=("ndcg@10", "map", "mrr", "precision@10", "recall@100"),
    keywords=(
        Keyword(
            "format",
            "How to read both files. By default, each one's name and first lines tell.",
            "text",
            choices=("trec", "json", "table"),
        ),
        *_FIELD.keywords(
            "The truth table's column of grades, if it is not relevance, grade, label or score."
        ),
    ),
    details=ranking_details,
)

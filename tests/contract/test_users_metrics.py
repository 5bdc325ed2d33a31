"""Every task hands a user's metric its units, in a form that the task itself takes."""

import pickle

import numpy as np
import pytest

import jaeda
from jaeda.engine.tasks import find_task
from tests.contract.helpers import assert_same, every_case, filled, quiet

pytestmark = quiet


def size_of(item):
    """A number that depends on one unit's data alone."""
    if isinstance(item, dict):
        return sum(map(size_of, item.values()))
    if isinstance(item, str | bytes):
        return len(item)
    if hasattr(item, "toarray"):
        return size_of(item.toarray())
    if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.dtype.kind not in "biuf"):
        return sum(map(size_of, item))
    return 0 if item is None else float(np.abs(np.nan_to_num(np.asarray(item, float), neginf=0)).sum())


def sizes(truth, pred):
    return [sum(map(size_of, unit)) for unit in zip(*(side for side in (truth, pred) if side is not None), strict=True)]


SIZE = jaeda.Metric("own_size", sizes, better="lower")


def plain(case, units=None):
    """Without the data that only some built-in metrics take."""
    keywords = find_task(case.task).keywords
    taken = [name for name in keywords if keywords[name].every_metric and name != "sample_weight"]
    return {name: value for name, value in case.data(units).items() if name not in taken}


def skip_counts(case):
    if plain(case).keys() != case.data().keys():
        pytest.skip("Its rows are not single units, so users' metrics are refused.")


@every_case
def test_the_data_that_a_metric_gets_scores_as_the_original(case):
    skip_counts(case)
    batches = []
    watcher = jaeda.Metric("own", lambda *sides: batches.append(sides) or sizes(*sides), better=None)
    among_others = jaeda.evaluate(case.task, metrics=[*case.specs, watcher], **case.data())
    assert_same({spec: among_others[spec] for spec in case.specs}, filled(case).compute())
    ((truth, pred),) = batches
    further = {name: value for name, value in case.data().items() if name not in ("truth", "pred")}
    if not (case.has_ids and further):  # Further data is keyed by the ids, which the sides do not carry.
        again = jaeda.evaluate(case.task, truth, pred, case.specs, **further)
        assert_same(again, filled(case).compute(), tolerance=1e-6)


@every_case
def test_a_users_metric_has_batches_slices_intervals_and_state(case):
    skip_counts(case)
    halves = ["a" if 2 * unit < case.size else "b" for unit in range(case.size)]
    whole = jaeda.evaluate(case.task, metrics=[SIZE], by={"half": halves}, ci=0.9, **case.data())
    low, high = whole["own_size"].ci
    assert low <= whole["own_size"].value <= high
    evaluator = jaeda.Evaluator(case.task, [SIZE], keep_units=False)
    evaluator.update(**case.data(range(halves.count("a"))))
    assert_same(evaluator.compute(), whole.slices["half=a"])
    evaluator = pickle.loads(pickle.dumps(evaluator))
    evaluator.update(**case.data(range(halves.count("a"), case.size)))
    assert_same(evaluator.compute(), whole)


@every_case
def test_a_users_metric_is_weighted_as_the_others(case):
    skip_counts(case)
    data = case.data()
    if (weights := data.pop("sample_weight", None)) is not None:
        each = list(jaeda.evaluate(case.task, metrics=[SIZE], **data).per_unit().values())
        weighted = jaeda.evaluate(case.task, metrics=[SIZE], **data, sample_weight=weights)
        assert weighted["own_size"].value == pytest.approx(np.average(each, weights=weights))
    jaeda.testing.check_metric(SIZE, task=case.task, **data)

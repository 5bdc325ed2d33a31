import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics, scheme

import jaeda
from jaeda import text

pytestmark = pytest.mark.filterwarnings("ignore")

LETTERS = {"IOB1": "BI", "IOB2": "BI", "IOE1": "IE", "IOE2": "IE", "IOBES": "BIES", "BILOU": "BILU"}
PAIRS = [
    (text.entity_precision, metrics.precision_score),
    (text.entity_recall, metrics.recall_score),
    (text.entity_f1, metrics.f1_score),
]
averages = st.sampled_from(["micro", "macro", "weighted", None])
fallbacks = st.sampled_from(["warn", 0, 1])


@st.composite
def corpora(draw, letters, suffix=False):
    types = draw(st.sampled_from([["X"], ["PER", "장소"], ["creative-work", "🙂", ""]]))
    marked = [
        (f"{name}-{letter}" if suffix else f"{letter}-{name}").strip("-")
        for letter in letters
        for name in types
    ]
    tags = st.one_of(st.just("O"), st.sampled_from(marked), st.sampled_from(marked))
    truth = draw(st.lists(st.lists(tags, max_size=10), min_size=1, max_size=6))
    return truth, [[draw(st.one_of(st.just(tag), tags)) for tag in sentence] for sentence in truth]


def assert_agree(truth, pred, ours, theirs):
    for function, reference in PAIRS:
        np.testing.assert_allclose(
            function(truth, pred, **ours), reference(truth, pred, **theirs), atol=1e-12
        )


@given(st.data(), st.booleans(), averages, fallbacks)
def test_lenient_reading(data, suffix, average, zero_division):
    truth, pred = data.draw(corpora("BIES", suffix))
    options = {"average": average, "suffix": suffix, "zero_division": zero_division}
    assert_agree(truth, pred, options, options)


@pytest.mark.parametrize("name", LETTERS)
@given(st.data(), st.booleans(), averages, fallbacks)
def test_strict_reading(name, data, suffix, average, zero_division):
    truth, pred = data.draw(corpora(LETTERS[name], suffix))
    options = {"average": average, "suffix": suffix, "zero_division": zero_division}
    assert_agree(
        truth,
        pred,
        {**options, "scheme": name},
        {**options, "mode": "strict", "scheme": getattr(scheme, name)},
    )


@given(corpora("BILU"))
def test_lenient_bilou_is_iobes_by_other_letters(sides):
    letters = {"L": "E", "U": "S"}
    renamed = [[[letters.get(tag[0], tag[0]) + tag[1:] for tag in tags] for tags in side] for side in sides]
    assert text.entity_f1(*sides) == pytest.approx(metrics.f1_score(*renamed))


@given(corpora("BIES").filter(lambda sides: any(sides[0])))
def test_accuracy(sides):
    assert text.tag_accuracy(*sides) == pytest.approx(metrics.accuracy_score(*sides))


def test_the_table_of_types_over_many_sentences_and_tags():
    random = np.random.default_rng(0)
    tags = np.array(["O"] * 50 + [f"{letter}-T{number}" for letter in "BI" for number in range(40)])
    truth = random.choice(tags, (17_000, 2))
    pred = np.where(random.random(truth.shape) < 0.8, truth, random.choice(tags, truth.shape))
    table = jaeda.evaluate("entities", truth, pred).details["per_type"]
    report = metrics.classification_report(truth.tolist(), pred.tolist(), output_dict=True)
    assert list(table["type"]) == list(report)[:-3]
    for ours, theirs in {
        "precision": "precision",
        "recall": "recall",
        "f1": "f1-score",
        "support": "support",
    }.items():
        assert list(table[ours]) == pytest.approx([report[name][theirs] for name in table["type"]])

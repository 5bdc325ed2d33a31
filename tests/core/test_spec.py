import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaeda
from jaeda.core.errors import nearest_metric
from jaeda.core.spec import format_pairs, parse_spec

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(st.dictionaries(st.sampled_from(["a", "pos_label", "b2"]), scalars | st.lists(scalars), min_size=1))
def test_any_options_survive_being_written_and_read(options):
    parsed = parse_spec(f"name({format_pairs(options)})|facts=1").options
    assert repr(parsed) == repr(options)


def test_the_forms_of_a_spec():
    assert parse_spec("ndcg@10").options == {"k": 10}
    spec = parse_spec(' f1 @ 3 ( labels = ["a b",2] , pos-label=고양이, tokenize=13a, stem=True ) ')
    assert spec.name == "f1"
    assert spec.options == {
        "k": 3,
        "labels": ["a b", 2],
        "pos_label": "고양이",
        "tokenize": "13a",
        "stem": True,
    }


@pytest.mark.parametrize(
    "text",
    [
        "",
        "f1(",
        "f1(a)",
        "f1(a=)",
        "f1(a=1",
        "f1@x",
        "f1)",
        "f1(a=[1)",
        "f1(a=print(1))",
        "f1(a=" + "[" * 10**5,
    ],
)
def test_a_malformed_spec_says_where(text):
    with pytest.raises(jaeda.InputError, match="at character"):
        parse_spec(text)


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("acuracy", {}, "Did you mean 'accuracy'"),
        ("f1(averge=macro)", {}, "Did you mean 'average'"),
        ("f1(average=marco)", {}, "Did you mean 'macro'"),
        ("f1", {"averge": "macro"}, "Did you mean 'average'"),
        ("accuracy", {"average": "macro"}, "No chosen metric has the option 'average'"),
        ("accuracy@0", {}, "at least 1"),
        ("accuracy@1(k=2)", {}, "twice"),
    ],
)
def test_a_wrong_name_or_value_is_explained(spec, options, message):
    with pytest.raises(jaeda.InputError, match=message):
        jaeda.evaluate("classification", [0, 1], [0, 1], [spec], **options)


def test_a_shared_option_yields_to_the_spec():
    specs = ["f1", "f1(average=micro)", "accuracy"]
    result = jaeda.evaluate("classification", [0, 1, 2, 2], [0, 1, 1, 1], specs, average="macro")
    assert [score.value for score in result.values()] == pytest.approx([0.5, 0.5, 0.5])
    assert "average=macro" in result["f1"].signature
    assert "average=micro" in result["f1(average=micro)"].signature


def test_a_name_may_be_spelled_as_in_a_paper():
    result = jaeda.evaluate("summarization", ["a b c"], ["a b"], ["ROUGE-L", "rouge-2"])
    assert [score.signature.partition("(")[0] for score in result.values()] == ["rougeL", "rouge2"]


@pytest.mark.parametrize(
    ("typed", "known"),
    [
        ("mape", "mae"),
        ("sensitivity", "specificity"),
        ("rougeW", "rougeL"),
        ("rougeSU", "rougeS"),
        ("mar_small", "map_small"),
        ("micro_f1", "macro_f1"),
        ("precision", "r_precision"),
        ("bleurt", "bleu"),
        ("f2", "f1"),
        ("hd59", "hd95"),
    ],
)
def test_another_metric_is_never_offered(typed, known):
    assert nearest_metric(typed, [known]) == f"Choose from {known!r}."


@pytest.mark.parametrize(
    ("typed", "known"),
    [
        ("ndgc", "ndcg"),
        ("blue", "bleu"),
        ("recal", "recall"),
        ("precission", "precision"),
        ("f1_score", "f1"),
    ],
)
def test_a_slip_of_the_fingers_is_mended(typed, known):
    assert nearest_metric(typed, ["mae", known]) == f"Did you mean {known!r}?"

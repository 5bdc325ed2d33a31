import json

from tests.contract.case import Case
from tests.texts import words
from tests.translation.tiny_model import TINY_MODEL, save_tiny_model

SIZE = 36
_REFERENCES = [
    [words(4 + unit % 9, 4, unit + 100 * n, 6) for n in range(1 + unit % 3)] for unit in range(SIZE)
]
_HYPOTHESES = [
    [words((unit + system) % 13, 4, unit + 500 * system, 5) for unit in range(SIZE)] for system in (0, 1)
]
_SPECS = [
    "bleu",
    "bleu(tokenize=char,lowercase=true,smooth_method=add-k,max_ngram_order=2)",
    "bleu(tokenize=intl,smooth_method=floor,effective_order=true)",
    "chrf",
    "chrf(word_order=2,eps_smoothing=true,whitespace=true)",
]
BROKEN = {
    "null": ({"truth": ["a", None], "pred": ["a", "b"]}, "truth has a null at index 1"),
    "nan": ({"truth": ["a", "b"], "pred": ["a", float("nan")]}, "prediction has NaN.* at index 1"),
    "no reference": ({"truth": [["a"], []], "pred": ["a", "b"]}, "no reference at index 1"),
}


def one_reference(units, names, system):
    return {
        "truth": [_REFERENCES[unit][0] for unit in units],
        "pred": [_HYPOTHESES[system][unit] for unit in units],
    }


def several_references(units, names, system):
    return one_reference(units, names, system) | {"truth": [list(_REFERENCES[unit]) for unit in units]}


def _by_id(units, names, system):
    return {
        side: dict(zip(names, texts, strict=True))
        for side, texts in several_references(units, names, system).items()
    }


def _with_a_model(units, names, system):
    save_tiny_model()
    return several_references(units, names, system)


def lent_cases(task):
    """Of the metrics that summarization has too."""
    specs = ["ter", "ter(normalized=true,no_punct=true)", "meteor(synonyms=false,tokenize=none)"]
    model = f"model={json.dumps(str(TINY_MODEL))},num_layers=1"
    embedded = [f"bertscore({model})", f"bertscore({model},measure=recall,baseline=0.5)"]
    return [
        Case(
            f"{task}-ter-meteor", task, specs, SIZE, several_references, constant_memory=specs, broken=BROKEN
        ),
        Case(f"{task}-bertscore", task, embedded, SIZE, _with_a_model, constant_memory=embedded),
    ]


CASES = [
    *lent_cases("translation"),
    Case("translation", "translation", _SPECS, SIZE, one_reference, constant_memory=_SPECS, broken=BROKEN),
    Case("translation-references", "translation", _SPECS, SIZE, several_references, constant_memory=_SPECS),
    Case("translation-ids", "translation", ["bleu", "chrf"], SIZE, _by_id, has_ids=True),
]

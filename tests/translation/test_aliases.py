import pytest

import jaeda
from jaeda.engine.tasks import find_task


@pytest.mark.parametrize(
    "name", ["translation", "summarization", "speech", "qa", "entities", "language-model"]
)
def test_every_alias_of_a_text_task_is_its_metric(name):
    task = find_task(name)
    assert task.aliases
    for alias, spec in task.aliases.items():
        shared = {"lang": "en"}  # bertscore has no default model.
        assert task.configured(alias, shared).full_spec == task.configured(spec, shared).full_spec


def test_chrf_plus_plus_counts_words():
    sides = ["the cat sat down"], ["the cats sat"]
    assert jaeda.evaluate("translation", *sides, "chrF++")["chrF++"].value == jaeda.text.chrf(
        *sides, word_order=2
    )

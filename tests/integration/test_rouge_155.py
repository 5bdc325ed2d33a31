"""ROUGE against the Perl script itself, which needs libxml-parser-perl."""

import random
import re
import subprocess

import numpy as np
import pytest
from rouge_metric.perl_cmd import ROUGE_EXEC

import jaeda
from tests.texts import inflected, words

pytestmark = pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")


def perl_scores(folder, references, hypotheses, flags):
    """Each pair's recall, precision and F, by the script's name of the metric."""
    (folder / "smart_common_words.txt").touch()
    no_exceptions = (
        'use DB_File; tie my %none, "DB_File", "WordNet-2.0.exc.db", O_CREAT|O_RDWR, 0640, $DB_HASH'
    )
    subprocess.run(["perl", "-e", no_exceptions], cwd=folder, check=True)
    lines = []
    for unit, (group, hypothesis) in enumerate(zip(references, hypotheses, strict=True)):
        names = [f"{unit}-{index}.txt" for index in range(1 + len(group))]
        for name, text in zip(names, [hypothesis, *group], strict=True):
            (folder / name).write_text(text + "\n")
        lines.append(" ".join(names))
    (folder / "pairs").write_text("\n".join(lines) + "\n")
    command = ["perl", ROUGE_EXEC, "-e", ".", "-d", "-r", "1", "-z", "SPL", *flags.split(), "pairs", "A"]
    output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    scores = {}
    for name, unit, *numbers in re.findall(r"A (\S+) Eval (\d+)\.A R:(\S+) P:(\S+) F:(\S+)", output):
        scores.setdefault(name, np.full((len(hypotheses), 3), np.nan))[int(unit) - 1] = list(
            map(float, numbers)
        )
    return scores


def assert_same(expected, kind, references, hypotheses, **options):
    specs = [f"{kind}(measure={measure})" for measure in ("recall", "precision", "f")]
    result = jaeda.evaluate("summarization", references, hypotheses, specs, tokenize="ascii", **options)
    ours = np.array([list(result.per_unit(spec).values()) for spec in specs]).T
    # The script rounds recall and precision to five decimals, then takes F from those and rounds again.
    np.testing.assert_allclose(ours[:, :2], expected[:, :2], rtol=0, atol=0.5001e-5, err_msg=kind)
    np.testing.assert_allclose(ours[:, 2], expected[:, 2], rtol=0, atol=1.5e-5, err_msg=kind)


@pytest.mark.parametrize(
    ("weight", "skip", "mode", "combine"),
    [
        (1.2, 4, "A", "pooled"),
        (2, None, "B", "best-recall"),
        (1.2, 0, "B", "best-recall"),
        (1.5, None, "A", "pooled"),
    ],
)
def test_w_s_and_su(weight, skip, mode, combine, tmp_path):
    chance = random.Random(f"{weight}{mode}")

    def text(distinct):
        plain = words(chance.choice([1, 2, 7, 25, 70]), distinct, chance.random(), chance.choice([None, 6]))
        return plain.replace("w1 ", "W1-w2, 사과 ").replace("w0\n", "w0.\n\n--\n")

    sizes = chance.choices([2, 4, 12], k=150)
    references = [[text(distinct) for _ in range(chance.randint(1, 3))] for distinct in sizes]
    hypotheses = [text(distinct) for distinct in sizes]
    flags = f"-n 2 -w {weight} -2 {-1 if skip is None else skip} -U -f {mode}"
    expected = perl_scores(tmp_path, references, hypotheses, flags)
    shown = "*" if skip is None else skip
    kinds = [
        (f"W-{weight}", "rougeW", {"weight": weight}),
        (f"S{shown}", "rougeS", {"skip": skip}),
        (f"SU{shown}", "rougeSU", {"skip": skip}),
        ("2", "rouge2", {}),
        ("L", "rougeLsum", {}),
    ]
    for name, kind, options in kinds:
        assert_same(expected[f"ROUGE-{name}"], kind, references, hypotheses, combine=combine, **options)


def test_the_stemmer_merges_the_same_words(tmp_path):
    pairs = inflected(20_000, seed=1)
    groups = [pairs[start : start + 20] for start in range(0, len(pairs), 20)]
    texts = [
        [" ".join(f"{pair[side]} {i}" for i, pair in enumerate(group)) for group in groups] for side in (0, 1)
    ]
    references = [[text] for text in texts[0]]
    expected = perl_scores(tmp_path, references, texts[1], "-x -2 0 -m")
    assert_same(expected["ROUGE-S0"], "rougeS0", references, texts[1], stem=True)

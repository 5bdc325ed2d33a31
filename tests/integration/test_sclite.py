"""Needs Debian's sctk."""

import random
import re
import subprocess

import pytest

import jaeda
from jaeda import text

WORDS = ["a", "b", "c", "A", "한국", "dd"]


def transcript(chance, alternations, depth=0):
    words = []
    for _ in range(chance.randint(1, 2) if depth else chance.randint(0, 12)):
        if depth < 2 and chance.random() < alternations:
            choices = [transcript(chance, alternations, depth + 1) for _ in range(chance.randint(2, 3))]
            if chance.random() < 0.4:
                choices[chance.randrange(len(choices))] = "@"
            words.append("{ " + " / ".join(choices) + " }")
        else:
            words.append(chance.choice(WORDS))
    return " ".join(words)


def sclite_counts(truth, pred, *flags):
    command = ["sctk", "sclite", "-r", truth, "trn", "-h", pred, "trn", "-i", "spu_id", "-e", "utf-8", *flags]
    printed = subprocess.run(
        [*command, "-o", "pra", "stdout"], capture_output=True, text=True, check=True
    ).stdout
    found = re.findall(r"id: \((\S+)\)\nScores: \(#C #S #D #I\) ([\d ]+)", printed)
    return {name: [int(count) for count in counts.split()] for name, counts in found}


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("alternations", [(0, 0), (0.2, 0), (0.2, 0.2)], ids=["none", "reference", "both"])
def test_every_utterance_has_sclites_counts(tmp_path, alternations, lowercase):
    chance, size = random.Random(lowercase), 2000
    files = tmp_path / "ref.trn", tmp_path / "hyp.trn"
    for file, share in zip(files, alternations, strict=True):
        file.write_text("".join(f"{transcript(chance, share)} (s_{i:04})\n" for i in range(size)), "utf-8")
    expected = sclite_counts(*files, *([] if lowercase else ["-s"]))
    kinds = ["equal", "substitution", "deletion", "insertion"]
    aligned = text.alignments(*files, align="sclite", lowercase=lowercase)
    found = {
        f"s_{i:04}": [[step.kind for step in steps].count(kind) for kind in kinds]
        for i, steps in enumerate(aligned)
    }
    assert found == expected
    hits, *errors = map(sum, zip(*expected.values(), strict=True))
    result = jaeda.evaluate("speech", *files, ["wer", "insertions"], align="sclite", lowercase=lowercase)
    assert result["wer"].value == sum(errors) / (hits + errors[0] + errors[1])
    assert result["insertions"].value == errors[2]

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


def test_timed_words_fall_in_sclites_segments(tmp_path):
    """With gaps between the segments, ignored ones, and words after the last."""
    chance, segments, words = random.Random(0), [], []
    for recording in (f"call{number:02} {channel}" for number in range(20) for channel in "AB"):
        time = 0.0
        for _ in range(chance.randint(1, 8)):
            begin = time + chance.choice([0, 0, 1.5])
            time = begin + chance.randint(2, 5)
            said = "IGNORE_TIME_SEGMENT_IN_SCORING" if chance.random() < 0.1 else transcript(chance, 0)
            segments.append(f"{recording} s{chance.randrange(3)} {begin:.2f} {time:.2f} <o,f0> {said}")
        starts = sorted(chance.sample(range(int(time * 2) + 4), int(time) + 1))
        words += [f"{recording} {start / 2 + 0.11:.2f} 0.30 {chance.choice(WORDS)}" for start in starts]
    files = tmp_path / "ref.stm", tmp_path / "hyp.ctm"
    for file, lines in zip(files, (segments, words), strict=True):
        file.write_text("\n".join(lines) + "\n", "utf-8")
    command = ["sctk", "sclite", "-r", files[0], "stm", "-h", files[1], "ctm", "-e", "utf-8", "-s"]
    printed = subprocess.run([*command, "-o", "pra", "stdout"], capture_output=True, text=True, check=True)
    counts = [list(map(int, row.split())) for row in re.findall(r"#I\) ([\d ]+)", printed.stdout)]
    result = jaeda.evaluate("speech", *files, ["substitutions", "deletions", "insertions"], align="sclite")
    assert result.units == len(counts) > 100
    assert [score.value for score in result.values()] == list(map(sum, zip(*counts, strict=True)))[1:]

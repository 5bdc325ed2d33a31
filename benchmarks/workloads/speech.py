import json
import lzma
from itertools import cycle

from benchmarks.race import SHARED, Race, workload


def utterances():
    """Lines of JSON from earnings calls: a hypothesis, then its reference."""
    with lzma.open(SHARED / "data" / "large" / "speech.jsonl.xz", "rt", encoding="utf-8") as lines:
        yield from lines


def word_error_rate(references, hypotheses):
    from jaeda.text import wer

    return wer(references, hypotheses)


@workload("WER, 100k utterances", peer="werx", step=3, goal=10)
def wer(scale):
    pairs = [json.loads(line) for _ in range(scale) for line in utterances()]
    hypotheses, references = map(list, zip(*pairs, strict=True))

    def peer():
        import werx

        return werx.wer(references, hypotheses)

    return Race(lambda: word_error_rate(references, hypotheses), peer)


def long_pair(words):
    """Distinct utterances end to end, until the reference has this many words."""
    by_reference = {reference: hypothesis for hypothesis, reference in map(json.loads, utterances())}
    said, heard = [], []
    for reference, hypothesis in cycle(by_reference.items()):
        said += reference.split()
        heard += hypothesis.split()
        if len(said) >= words:
            break
    reference, hypothesis = " ".join(said), " ".join(heard)

    def peer():
        import jiwer

        return jiwer.wer(reference, hypothesis)

    return Race(lambda: word_error_rate([reference], [hypothesis]), peer)


@workload("WER, one pair of 20k words", linear=False, peer="jiwer", step=1)
def wer_long_pair(scale):
    return long_pair(20_000 * scale)


@workload("WER, one pair of 100k words", linear=False, peer="jiwer", step=1, memory_limit_mb=500)
def wer_very_long_pair(scale):
    return long_pair(100_000 * scale)

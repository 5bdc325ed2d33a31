"""sacreBLEU's paired tests of several systems against the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jaeda.compat.sacrebleu._resampling import chosen_seed, mean_and_margin, resamples, scores_under, swaps
from jaeda.compat.sacrebleu._scores import PrintedScore, Signature
from jaeda.compat.sacrebleu.metrics import CorpusMetric, Streams, scorer_of
from jaeda.core.errors import InputError, quoted
from jaeda.core.rows import Array, concatenate

__all__ = ["PairedTest"]

_USUAL_SAMPLES = {"ar": 10_000, "bs": 1000}


@dataclass
class PairedScore:
    score: float
    p_value: float | None = None
    mean: float | None = None
    ci: float | None = None


@dataclass
class PairedTest:
    """`test_type` is "ar", approximate randomization, or "bs", the paired bootstrap.

    `n_jobs` changes no number; jaeda counts on all the cores that it may use.
    """

    named_systems: Sequence[tuple[str, Sequence[str]]]
    metrics: Mapping[str, CorpusMetric[PrintedScore]]
    references: Streams | None
    test_type: str = "ar"
    n_samples: int = 0
    n_ar_confidence: int = -1
    n_jobs: int = 1

    def __post_init__(self) -> None:
        if self.test_type not in _USUAL_SAMPLES:
            raise InputError(f"test_type must be ar or bs, not {quoted(self.test_type)}.")
        if self.n_ar_confidence != -1:
            raise InputError("n_ar_confidence is not supported. test_type=bs gives intervals.")
        self.n_samples = self.n_samples if self.n_samples > 0 else _USUAL_SAMPLES[self.test_type]

    def __call__(self) -> tuple[dict[str, Signature], dict[str, Sequence[str | PairedScore]]]:
        """Each metric's signature; and the column "System" with a column for each metric."""
        signatures = {}
        columns: dict[str, Sequence[str | PairedScore]] = {"System": [name for name, _ in self.named_systems]}
        for metric in self.metrics.values():
            name, tested = self._tested(metric)
            columns[name], signatures[name] = tested, metric.get_signature()
            signatures[name].info |= {self.test_type: self.n_samples, "seed": str(chosen_seed()).lower()}
        return signatures, columns

    def _tested(self, metric: CorpusMetric[PrintedScore]) -> tuple[str, list[PairedScore]]:
        configured = metric._metric()
        systems = [metric._rows(configured, texts, self.references) for _, texts in self.named_systems]
        printed = [metric._of_corpus(configured, rows) for rows in systems]
        score, size = scorer_of(configured), systems[0].size
        tested = [PairedScore(each.score) for each in printed]
        chance_gaps: list[Array] = []
        if self.test_type == "bs":
            weights = list(resamples(self.n_samples, size))
            drawn = [scores_under(weights, rows, score) for rows in systems]
            for system, scores in zip(tested, drawn, strict=True):
                system.mean, system.ci = mean_and_margin(scores)
            chance_gaps += [gaps - gaps.mean() for gaps in np.abs(np.array(drawn) - drawn[0])[1:]]
        else:
            weights = swaps(self.n_samples, size)
            for rows in systems[1:]:
                one, other = (
                    scores_under(weights, concatenate(pair), score)
                    for pair in ([systems[0], rows], [rows, systems[0]])
                )
                chance_gaps.append(np.abs(one - other))
        for system, gaps in zip(tested[1:], chance_gaps, strict=True):
            gap = abs(system.score - tested[0].score)
            # sacreBLEU counts only larger gaps, and so finds a system significantly unlike its own copy.
            system.p_value = (int((gaps > gap).sum()) + 1) / (len(gaps) + 1) if gap else 1.0
        return printed[0].name, tested

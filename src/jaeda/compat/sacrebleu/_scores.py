"""Scores and signatures, with sacreBLEU's attributes and in its printed forms."""

import json
from collections.abc import Mapping, Sequence

from jaeda._version import __version__

_SHORT_NAMES = {
    "nrefs": "#", "seed": "rs", "case": "c", "eff": "e", "smooth": "s", "space": "s", "norm": "nr",
    "punct": "pn", "asian": "as", "version": "v",
}  # fmt: skip


class Signature:
    """How a score was computed. Its version names jaeda."""

    def __init__(self, facts: Mapping[str, object]) -> None:
        resampling = dict.fromkeys(("nrefs", "bs", "ar", "seed"))
        self.info: dict[str, object] = {**resampling, **facts, "version": f"jaeda-{__version__}"}

    def update(self, key: str, value: object) -> None:
        self.info[key] = value
        self.info["version"] = self.info.pop("version")

    def format(self, short: bool = False) -> str:
        names = _SHORT_NAMES | ({"tok": "t"} if self.info.get("tok") == "tercom" else {}) if short else {}
        return "|".join(
            f"{names.get(key, key)}:{fact}" for key, fact in self.info.items() if fact is not None
        )

    def __repr__(self) -> str:
        return self.format()


class PrintedScore:
    def __init__(self, name: str, score: float, verbose: str = "") -> None:
        self.name, self.score, self._verbose = name, score, verbose
        self._mean = self._ci = -1.0  # Scripts read the bootstrap's mean and half-width under these names.

    def format(
        self, width: int = 2, score_only: bool = False, signature: str = "", is_json: bool = False
    ) -> str:
        number, mean, margin = (f"{value:.{width}f}" for value in (self.score, self._mean, self._ci))
        fields: dict[str, object] = {"name": self.name, "score": float(number), "signature": signature}
        if self._mean > 0:
            confidence = f"μ = {mean} ± {margin}"
            number += f" ({confidence})"
            fields.update(confidence_mean=float(mean), confidence_var=float(margin), confidence=confidence)
        if score_only:
            return number
        if not is_json:
            return f"{self.name}{f'|{signature}' if signature else ''} = {number} {self._verbose}".rstrip()
        if self._verbose:
            fields["verbose_score"] = self._verbose
        fields.update(fact.partition(":")[::2] for fact in signature.split("|") if fact)
        return json.dumps(fields, indent=1, ensure_ascii=False)

    def __repr__(self) -> str:
        return self.format()


class BLEUScore(PrintedScore):
    def __init__(
        self,
        score: float,
        counts: Sequence[float],
        totals: Sequence[float],
        precisions: Sequence[float],
        bp: float,
        sys_len: int,
        ref_len: int,
    ) -> None:
        self.counts, self.totals, self.precisions = counts, totals, precisions
        self.bp, self.sys_len, self.ref_len = bp, sys_len, ref_len
        self.ratio = sys_len / ref_len if ref_len else 0
        self.prec_str = "/".join(f"{precision:.1f}" for precision in precisions)
        lengths = f"BP = {bp:.3f} ratio = {self.ratio:.3f} hyp_len = {sys_len} ref_len = {ref_len}"
        super().__init__("BLEU", score, f"{self.prec_str} ({lengths})")


class CHRFScore(PrintedScore):
    def __init__(self, score: float, char_order: int, word_order: int, beta: float) -> None:
        self.char_order, self.word_order, self.beta = char_order, word_order, beta
        super().__init__(f"chrF{beta}{'+' * word_order}", score)


class TERScore(PrintedScore):
    def __init__(self, score: float, num_edits: float, ref_length: float) -> None:
        self.num_edits, self.ref_length = int(num_edits), ref_length
        super().__init__("TER", score)

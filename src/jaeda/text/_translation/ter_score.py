"""Translation edit rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from jaeda._kernels.translation import count_ter
from jaeda.core.additive import Summed, Totals, additive, share
from jaeda.core.details import Details, Table
from jaeda.core.errors import warn
from jaeda.core.measure import Measure
from jaeda.core.metric import Scored
from jaeda.core.options import Help
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import parallel_map
from jaeda.text._references import first_best, reference_counts, references_per_unit
from jaeda.text._segments import Segments
from jaeda.text._translation.task import TASK
from jaeda.text._translation.tercom import TercomTokenizer
from jaeda.text._translation.tokenizers import warn_if_one_side_is_decomposed

__all__ = ["ter"]

_EDITS = ("shifts", "substitutions", "deletions", "insertions")
_CHARACTERS_A_SPAN = 50_000


@dataclass(frozen=True)
class TerEdits(Summed[Segments]):
    """The edits to the nearest reference, by kind, and the mean length of the references."""

    tokenizer: TercomTokenizer

    truth_columns = ("reference_length",)

    def extract(self, batch: Segments) -> Rows:
        self._warn_if_unsuited(batch)
        hypotheses, references = self.tokenizer(batch.hypotheses), self.tokenizer(batch.references)
        if self.tokenizer.normalized:
            # sacreBLEU tokenises references twice, which cuts "it's." further. Published scores rest on it.
            references = replace(self.tokenizer, case_sensitive=True)(references)
        counts = np.empty((len(_EDITS) + 1, len(references)), np.int32)
        parallel_map(
            lambda span: count_ter(hypotheses, references, batch.offsets, span.start, span.stop, counts),
            batch.spans(_CHARACTERS_A_SPAN),
        )
        edits, lengths = counts[:-1], np.add.reduceat(counts[-1], batch.offsets[:-1], dtype=np.int64)
        columns: dict[str, Array] = {
            "edits": edits.T[first_best(-edits.sum(axis=0), batch.offsets)],
            "reference_length": lengths / np.diff(batch.offsets),
        }
        return Rows(batch.size, columns | reference_counts(batch.offsets))

    def _warn_if_unsuited(self, batch: Segments) -> None:
        warn_if_one_side_is_decomposed(batch)
        script = batch.script()
        cuts_han = self.tokenizer.normalized and self.tokenizer.asian_support
        if script in ("Chinese", "Japanese"):
            if not cuts_han:
                warn(
                    f"The references are in {script}, whose words TER cannot find. "
                    "Use ter(normalized=true,asian_support=true)."
                )
        elif script and script != "Korean":
            warn(f"The references are in {script}, whose words TER cannot find. Put spaces between them.")

    def details(self, scored: Scored) -> Details:
        spec, totals = scored[0][0].spec, Totals(scored[0][1], None)
        columns: dict[str, Sequence[str] | Array] = {
            "kind": _EDITS,
            "count": totals["edits"].astype(np.int64),
            "rate": 100 * totals["edits"] / (totals["reference_length"] or np.nan),
        }
        return {"ter_edits": Table(f"Edits of {spec} by kind", columns, "rate", compared="rate")}


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="100 × (shifts + substitutions + deletions + insertions) ÷ the references' mean number of words",
    use="To estimate the work of correcting a translation. Moving a whole phrase is one edit.",
    reference="sacreBLEU",
)
def ter(
    *,
    normalized: Annotated[bool, Help("Cut punctuation and possessives off words, as Tercom does.")] = False,
    no_punct: Annotated[bool, Help("Delete the commonest punctuation marks.")] = False,
    asian_support: Annotated[
        bool, Help("Extend normalized to Han characters, and both it and no_punct to Asian punctuation.")
    ] = False,
    case_sensitive: Annotated[bool, Help("Tell capitals from small letters.")] = False,
) -> Measure:
    """Translation edit rate: the edits that turn a hypothesis into its nearest reference, per 100 words."""

    def facts(rows: Rows) -> dict[str, object]:
        switches = {"norm": normalized, "punct": not no_punct, "asian": asian_support}
        return {
            "nrefs": references_per_unit(rows),
            "case": "mixed" if case_sensitive else "lc",
            "tok": "tercom",
            **{name: "yes" if on else "no" for name, on in switches.items()},
        }

    tokenizer = TercomTokenizer(normalized, no_punct, asian_support, case_sensitive)
    return additive(TerEdits(tokenizer), _rate, facts=facts, failure=100.0)


def _rate(totals: Totals) -> Array:
    """Against empty references, any edit makes it 100."""
    edits, length = totals["edits"].sum(axis=-1), totals["reference_length"]
    return 100 * np.where(length > 0, share(edits, length), edits > 0)

"""Whisper's normalisers, and the user's own."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, Literal, TypeAlias

from jaeda._kernels.text import survey
from jaeda.core.errors import InputError, quoted, warn
from jaeda.core.options import Help
from jaeda.core.progress import track
from jaeda.text._scripts import excerpt
from jaeda.text._segments import Segments

Normalizer: TypeAlias = Literal["whisper", "whisper-basic"] | Callable[[str], str]
Normalize = Annotated[
    Normalizer | None,
    Help(
        "Rewrite both sides first, with Whisper's rules for English or its basic ones for any language.",
        only_if_set=True,
    ),
]

PACKAGE = "whisper-normalizer"


def version_facts(normalizer: Normalizer | None) -> dict[str, str]:
    """Its rules have changed between versions, so batches must not mix them."""
    if not isinstance(normalizer, str):
        return {}
    import whisper_normalizer

    return {PACKAGE: whisper_normalizer.__version__}


def normalized(batch: Segments, normalizer: Normalizer) -> Segments:
    if isinstance(normalizer, str):
        function = _of_whisper(normalizer)
        if batch.highest_code > 0xFF:
            _warn_if_unsuited(normalizer, excerpt(batch.references))
    else:
        function = normalizer
    distinct = dict.fromkeys([*batch.references, *batch.hypotheses])
    rewritten = {text: _rewritten(function, text) for text in track(distinct, "Normalising")}
    changed = batch.changed(lambda texts: list(map(rewritten.__getitem__, texts)))
    return replace(changed, characters=survey(changed.references)[0] + survey(changed.hypotheses)[0])


def _rewritten(function: Callable[[str], str], text: str) -> str:
    try:
        rewritten = function(text)
    except Exception as error:
        raise InputError(f"normalize failed on {quoted(text)}: {type(error).__name__}: {error}") from error
    if not isinstance(rewritten, str):
        raise InputError(f"normalize must return text, but for {quoted(text)} it gave {quoted(rewritten)}.")
    return rewritten


@cache
def _of_whisper(name: str) -> Callable[[str], str]:
    try:
        from whisper_normalizer.basic import BasicTextNormalizer
        from whisper_normalizer.english import EnglishTextNormalizer
    except ImportError:
        raise InputError(f"normalize={name} needs {PACKAGE}. Run: pip install 'jaeda[whisper]'") from None
    normalizer: Callable[[str], str] = EnglishTextNormalizer() if name == "whisper" else BasicTextNormalizer()
    return normalizer


def _warn_if_unsuited(name: str, text: str) -> None:
    marks = sum(unicodedata.category(letter) in ("Mn", "Mc") for letter in text)
    beyond_latin = sum(letter > "\u036f" and letter.isalpha() for letter in text)
    if marks > 0.05 * len(text):
        warn(
            f"normalize={name} removes combining marks, which in this script are vowels and tones, so it "
            "hides errors. Use lowercase and remove_punctuation instead."
        )
    elif name == "whisper" and beyond_latin > 0.3 * len(text):
        warn("normalize=whisper is for English, which the references are not. Use normalize=whisper-basic.")

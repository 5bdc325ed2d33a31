"""Tercom's tokeniser, as sacreBLEU has it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from jaeda._kernels import translation as kernel
from jaeda.core.rows import Array
from jaeda.text._segments import code_table
from jaeda.text._translation.tokenizers import lowered, tokenized

_MARKUP = {"\n-": "", "\n": " ", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_POSSESSIVE = re.compile(r"'s(?=[ -&(-+/:-@\[-`{-~]|$)")
_PUNCTUATION = '.,?:;!"()'
_ASIAN_PUNCTUATION = "、。〈〉《》「」『』【】〔〕〖〗〘〙〚〛〜〝〞〟｡｢｣､･・．，？：；！＂（）"
_ASIAN_LETTERS = (
    (0x2E80, 0x2EFF),
    (0x31C0, 0x31EF),
    (0x3200, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFE30, 0xFE4F),
)


@dataclass(frozen=True)
class TercomTokenizer:
    normalized: bool
    no_punct: bool
    asian_support: bool
    case_sensitive: bool

    def __call__(self, texts: Sequence[str]) -> Sequence[str]:
        """Texts whose words lie between white space."""
        if not self.case_sensitive:
            texts = lowered(texts)
        if self.normalized:
            texts = tokenized("13a", 0, list(map(_for_13a, texts)))
            if self.asian_support:
                texts = kernel.tokenized(texts, "asian", _asian_roles())
        if self.no_punct:
            marks = re.compile(f"[{_PUNCTUATION}{_ASIAN_PUNCTUATION * self.asian_support}]")
            texts = [marks.sub("", text) for text in texts]
        return texts


def _for_13a(text: str) -> str:
    """Tercom's rules are 13a's, with possessives and other markup. The last spaces hide 13a's own markup."""
    text = text.rstrip()
    for markup, plain in _MARKUP.items():
        text = text.replace(markup, plain)
    return _POSSESSIVE.sub(" 's", text).replace("&", "& ").replace("<", "< ")


@cache
def _asian_roles() -> Array:
    marks = [(ord(mark), ord(mark)) for mark in _ASIAN_PUNCTUATION]
    return code_table([*_ASIAN_LETTERS, *marks]) * np.uint8(kernel.ALONE)

"""Awkward text for the tests of translation and summarization."""

import random

from hypothesis import strategies as st

_PIECES = [
    *[
        "a",
        "b",
        "The",
        "cat",
        "it's",
        "É",
        "é",
        "e\u0301",
        "ß",
        "İ",
        "K",
        "ΟΔΟΣ",
        "кошка",
        "Достопримечательности",
    ],
    *[
        "사과",
        "를",
        "\u1112\u1161\u11ab",
        "한",
        "대한민국임시정부",
        "中",
        "文",
        "。",
        "，",
        "か",
        "𠀀",
        "ไทย",
        "हिन्दी",
    ],
    *["😀", "🫨", "❤\ufe0f", "€", "—", "“", "’", "½", "٣", "\0", "\ud800", "_"],
    *["0", "1", "25", ".", ".", "..", ",", "-", "--", "(", ")", "!", "/", "@", "`", "~", "'", '"', "$"],
    *[
        "&amp;",
        "&quot;",
        "&lt;",
        "&gt;",
        "&",
        "lt;",
        "<skipped>",
        "<",
        "-\n",
        "sixteen0letters0",
        "sixteen0letters0x",
    ],
    *[" "] * 16,
    *["\n", "\n", "\t", "\r", "\x1c", "\x85", "\xa0", "\u2003", "\u2028", "\u3000", "\u200b"],
]
_SUFFIXES = """
    s ss sses ies ied eed ed ing at bl iz y yy e l ll t tt zz ational tional enci anci izer bli alli entli eli
    ousli ization ation ator alism iveness fulness ousness aliti iviti biliti fulli logi log logy icate ative
    alize iciti ical ful ness al ance ence er ic able ible ant ement ment ent sion tion ion ou ism ate iti ous
    ive ize ally ly i ie
"""


@st.composite
def corpora(draw, without=""):
    """References and hypotheses that resemble each other. Some texts are long, and some are empty."""
    pieces = [piece for piece in _PIECES if piece not in without]
    chosen = [*draw(st.lists(st.sampled_from(pieces), min_size=1, max_size=14)), " "]
    chance = random.Random(draw(st.integers(0, 2**32)))

    def edited(text):
        kept = (chance.choices(chosen, k=chance.randrange(3)) if chance.random() < 0.2 else [p] for p in text)
        return "".join(piece for part in kept for piece in part)

    references, hypotheses = [], []
    for size in draw(st.lists(st.sampled_from([0, 1, 2, 3, 5, 9, 20, 40, 70, 200]), min_size=1, max_size=6)):
        text = chance.choices(chosen, k=size)
        references.append([edited(text) for _ in range(chance.choice([1, 1, 2, 3]))])
        hypotheses.append(edited(text))
    return references, hypotheses


def words(size, distinct, seed, line=None):
    """Random words, with a newline after about every `line` of them."""
    chance = random.Random(seed)
    ends = (" " if not line or chance.randrange(line) else "\n" for _ in range(size))
    return "".join(f"w{chance.randrange(distinct)}{end}" for end in ends).strip()


def inflected(count, seed):
    """Pairs of made-up words with one root, which between them meet every rule of Porter's stemmer."""
    chance, suffixes = random.Random(seed), _SUFFIXES.split()

    def word(root):
        return root + "".join(chance.choices(suffixes, k=chance.choice([0, 1, 1, 2])))

    roots = ("".join(chance.choices("aeoyybtslwn2", k=chance.randint(1, 6))) for _ in range(count))
    irregular = (
        "skies sky dying die lying lie tying tie news new innings inning in outings outing out howe how"
    )
    known = f"{irregular} cannings canning can proceed proceeds exceed exceeded succeed succeeds".split()
    return [(word(root), word(root)) for root in roots] + [(a, b) for a in known for b in known]

"""TREC judgements (query, iteration, document, grade) and runs (query, Q0, document, rank, score, tag)."""

import codecs
import re
import threading
from collections.abc import Generator
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from jaeda._kernels import retrieval as kernel
from jaeda.core.errors import InputError, quoted
from jaeda.core.progress import track
from jaeda.core.rows import Array, Coded
from jaeda.core.threads import parallel_map
from jaeda.io.open import opened
from jaeda.retrieval._ids import Items, distinct_texts
from jaeda.retrieval._lists import Lists, Matched, Nouns, find_judged, grouping

NOUNS = Nouns("query", "queries", "document")

_BLOCK = 1 << 21
_LARGEST_BLOCK = 1 << 30
_BLOCKS_A_ROUND = 32
_DATA_LINE = re.compile(rb"(?:^|\r)[ \t]*([^#\s][^\r\n]*)", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_FORMS = {
    True: "a run has query, Q0, document, rank, score and tag",
    False: "a judgement has query, iteration, document and grade",
}


class _Scanned(NamedTuple):
    queries: list[bytes]
    owners: Array
    offsets: Array
    documents: Array
    text: bytes
    values: Array
    lines: Array
    line_count: int
    ascii: bool
    fault: int
    faulty_line: bytes


def _first_line(head: bytes) -> str:
    """The first line that is neither blank nor a comment."""
    found = _DATA_LINE.search(head.removeprefix(codecs.BOM_UTF8))
    return found[1].decode(errors="replace") if found else ""


def _blocks(path: Path, is_run: bool) -> Generator[tuple[Array, int], None, None]:
    """Pieces of the file that end where the query changes, each with the number of columns to expect."""
    with opened(path) as stream:
        rest, columns = np.frombuffer(stream.read(3).removeprefix(codecs.BOM_UTF8), np.uint8), 0
        while True:
            if len(rest) > _LARGEST_BLOCK // 2:
                raise InputError(
                    f"{path} has over {_LARGEST_BLOCK >> 21} MiB of lines for one query in a row."
                )
            block = np.empty(max(_BLOCK, 2 * len(rest)), np.uint8)
            block[: len(rest)] = rest
            size = len(rest) + stream.readinto(block[len(rest) :])  # type: ignore[attr-defined]
            cut = kernel.last_stretch(block) if size == len(block) else size
            rest = block[cut:size]
            if cut:
                columns = columns or _columns(path, block[:cut].tobytes(), is_run)
                yield block[:cut], columns
            if size < len(block):
                return


def _columns(path: Path, head: bytes, is_run: bool) -> int:
    if b"\0" in head:
        raise InputError(f"{path} is not UTF-8 text: it has zero bytes, as UTF-16 does. Save it as UTF-8.")
    words = _first_line(head).split()
    swapped = "Give the judgements first and the run second."
    if not is_run and len(words) > 4 and all(map(_NUMBER.fullmatch, words[3:5])):
        raise InputError(f"{path} has ranks and scores, so it looks like a run. {swapped}")
    if is_run and len(words) == 4 and _NUMBER.fullmatch(words[3]):
        raise InputError(
            f"{path} has four columns, so it looks like judgements, but {_FORMS[True]}. {swapped}"
        )
    return 4 if not is_run else 5 if len(words) == 5 else 6


def _scanned(path: Path, block: Array, columns: int, lines_before: int = 0) -> _Scanned:
    scanned = _Scanned(*kernel.scan_trec(block, columns))
    if not scanned.ascii:
        try:
            text = str(block.data, "utf-8")
        except UnicodeDecodeError as error:
            line = lines_before + len(block[: error.start + 1].tobytes().splitlines())
            raise InputError(f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8.") from None
        if not is_normalized("NFC", text):
            composed = np.frombuffer(normalize("NFC", text).encode(), np.uint8)
            scanned = _Scanned(*kernel.scan_trec(composed, columns))
    if scanned.fault:
        raise InputError(f"{path}, line {lines_before + scanned.line_count}: {_fault(scanned, columns > 4)}")
    return scanned


def _fault(scanned: _Scanned, is_run: bool) -> str:
    words = [word.decode() for word in re.findall(rb"[^\0- ]+", scanned.faulty_line)]
    if scanned.fault == 1:
        table = "" if len(scanned.values) else " A table needs a header, such as query_id, doc_id, score."
        found = f"{quoted(scanned.faulty_line.decode())} has {len(words)} column{'s' * (len(words) > 1)}"
        return f"{found}, but {_FORMS[is_run]}, apart by white space.{table}"
    noun, word = (
        ("grade", words[3])
        if not is_run
        else ("score", words[4])
        if scanned.fault == 2
        else ("rank", words[3])
    )
    return f"the {noun} {quoted(word)} is not a number; {_FORMS[is_run]}."


def read_trec(path: Path, is_run: bool) -> Lists:
    index: dict[bytes, int] = {}
    owners, keys, texts, values, lines = [], [], [], [], []
    lines_before = text_before = 0
    for block, columns in track(_blocks(path, is_run), f"Reading {path.name}"):
        scanned = _scanned(path, block, columns, lines_before)
        codes = np.array([index.setdefault(query, len(index)) for query in scanned.queries], np.int32)
        owners.append(np.repeat(codes[scanned.owners], np.diff(scanned.offsets)))
        keys.append(scanned.documents + text_before)
        texts.append(scanned.text)
        values.append(scanned.values)
        lines.append(scanned.lines + np.int64(lines_before))
        lines_before, text_before = lines_before + scanned.line_count, text_before + len(scanned.text)
    if not index:
        raise InputError(f"{path} is empty: it has no {'results' if is_run else 'judgements'}.")
    queries, offsets, order = grouping(Coded(_drained(owners), [query.decode() for query in index]))
    items, numbers = Items(_drained(keys), b"".join(texts)), _drained(lines)
    texts.clear()
    lists = Lists(
        str(path), NOUNS, queries, offsets, items, _drained(values), False, lambda r: f"line {numbers[r]}"
    )
    return lists if order is None else lists.of_records(order, offsets)


def _drained(parts: list[Array]) -> Array:
    whole = np.concatenate(parts)
    parts.clear()
    return whole


def streamed(path: Path, truth: Lists) -> Matched | None:
    """Ranks a run block by block, in constant memory. None if it must be read whole.

    That is so if a query's lines are apart, and also if there is a fault, whose line is not known here.
    """
    if not path.is_file():
        return None  # A pipe could not be read again.
    truth = replace(truth, items=truth.items.as_text())
    unit_of = {str(query).encode(errors="surrogatepass"): u for u, query in enumerate(truth.ids().tolist())}
    ranks = np.zeros(len(truth.items.keys), np.int32)
    source = _blocks(path, is_run=True)
    blocks, lock = enumerate(source), threading.Lock()
    parts: dict[int, tuple[list[bytes], Array, Array, str]] = {}
    seen: set[bytes] = set()

    def rank_next(_: int) -> bool:
        with lock:
            if (numbered := next(blocks, None)) is None:
                return False
        scanned = _scanned(path, *numbered[1])
        with lock:
            if len(scanned.owners) > len(scanned.queries) or not seen.isdisjoint(scanned.queries):
                raise InputError("A query's lines are apart.")
            seen.update(scanned.queries)
        if scanned.queries:
            units = np.array([unit_of.get(query, -1) for query in scanned.queries], np.int32)
            lists = Lists(
                "", NOUNS, None, scanned.offsets, Items(scanned.documents, scanned.text), scanned.values
            )
            find_judged(lists, units, truth, ranks)
            parts[numbered[0]] = (scanned.queries, units, lists.lengths(), lists.items.name(0))
        return True

    try:
        rounds = (all(parallel_map(rank_next, range(_BLOCKS_A_ROUND))) for _ in count())
        for _ in track(takewhile(bool, rounds), f"Reading {path.name}"):
            pass
    except InputError:
        return None
    finally:
        with lock:
            source.close()
    if not parts:
        return None
    queries, units, lengths, documents = zip(*(parts[number] for number in sorted(parts)), strict=True)
    names = distinct_texts([query.decode() for part in queries for query in part])
    return Matched(names, np.concatenate(units), np.concatenate(lengths), ranks, documents[0])

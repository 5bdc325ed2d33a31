"""The image files of a folder, by the names that pair them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.vision._image_files import SUFFIXES
from jaeda.vision._words import file_name

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def images_in(folder: Path, ending: str) -> list[Path]:
    """The images whose stems have this ending, in subfolders too."""
    files = _files_under(folder, {folder.resolve()})
    images = [file for file in files if file.suffix.lower() in SUFFIXES]
    if not images:
        found = f"only {listing(file.name for file in files)}" if files else "nothing"
        raise InputError(f"{folder} holds {found}. Images end in {', '.join(sorted(SUFFIXES))}.")
    wanted = [file for file in files if file_name(file.stem).endswith(ending)]
    if others := [file.name for file in wanted if file.suffix.lower() not in SUFFIXES]:
        warn(f"Left out of {folder}, as not images: {listing(others, 3)}.")
    if not (chosen := [file for file in wanted if file.suffix.lower() in SUFFIXES]):
        names = listing((file.name for file in images), 3)
        raise InputError(f"No stem in {folder} ends in {quoted(ending)}. It holds {names}.")
    return chosen


def _files_under(folder: Path, above: set[Path]) -> list[Path]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    files = []
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FILES:
            continue
        path = folder / entry.name
        if not entry.is_dir():
            files.append(path)
        elif (real := path.resolve()) not in above:  # A link may lead back up.
            files += _files_under(path, above | {real})
    return files


def stem_of(file: Path, ending: str) -> str:
    return file_name(file.stem).removesuffix(ending)


def subfolder_of(file: Path, folder: Path) -> str:
    return file_name(file.parent.relative_to(folder).as_posix())


def by_name(files: Sequence[Path], folder: Path, ending: str, nested: bool) -> dict[str, Path]:
    """The files by stem, or if `nested` by "subfolder/stem"."""
    named: dict[str, Path] = {}
    for file in files:
        name = stem_of(file, ending)
        if nested and file.parent != folder:
            name = f"{subfolder_of(file, folder)}/{name}"
        if named.setdefault(name, file) is not file:
            raise InputError(f"{named[name]} and {file} both have the stem {quoted(name)}. Keep one.")
    return dict(sorted(named.items()))


def has_one_order(names: Sequence[str]) -> bool:
    """False if sorting these sorted names by their numbers gives another order, as for "10" and "2"."""
    padded = [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(30), name) for name in names]
    return padded == sorted(padded)

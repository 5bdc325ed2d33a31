"""Names as they are compared, and places as messages show them."""

import os
import unicodedata


def composed(text: str) -> str:
    """macOS keeps Hangul and accents decomposed in file names, where other systems compose them."""
    return unicodedata.normalize("NFC", text)


def file_name(name: str) -> str:
    """Part of a path as text that can be compared and printed, whatever its bytes."""
    return composed(os.fsencode(name).decode(errors="backslashreplace"))


def opening(place: str) -> str:
    """A place as the first words of a sentence."""
    return "T" + place[1:] if place.startswith("the ") else place

"""Names as they are compared."""

import os
import unicodedata


def composed(text: str) -> str:
    """macOS keeps Hangul and accents decomposed in file names, where other systems compose them."""
    return unicodedata.normalize("NFC", text)


def file_name(name: str) -> str:
    """Part of a path as text that can be compared and printed, whatever its bytes."""
    return composed(os.fsencode(name).decode(errors="backslashreplace"))

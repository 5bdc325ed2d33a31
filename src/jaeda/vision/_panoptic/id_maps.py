"""Maps of segment ids, from PNG files and arrays."""

import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from jaeda._kernels.segmentation import colour_ids
from jaeda.core.arrays import as_numbers
from jaeda.core.errors import InputError, quoted, sentence_case
from jaeda.core.rows import Array
from jaeda.io.formats import format_of
from jaeda.io.open import read_bytes, suffix_of
from jaeda.vision._image_files import is_pillow_image, read_mask, read_picture
from jaeda.vision._image_formats import FORMATS, MOST_PIXELS

_PNG_START, _PLAIN_RGB = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes([8, 2, 0, 0, 0])


def read_id_map(source: Any, name: str) -> Array:
    """H×W ids, in which a colour is R + 256 G + 256² B; or H×W×2 categories and instances."""
    if isinstance(source, os.PathLike):
        path = Path(source)
        if suffix_of(path) == ".png" and (ids := _from_plain_png(read_bytes(path))) is not None:
            return ids
        source, name = format_of(path, FORMATS).read(path), str(path)
    if is_pillow_image(source):
        source = source.convert("RGB") if source.mode == "P" else source  # As optimisers of PNG leave it.
        in_colour = source.mode in ("RGB", "RGBA") and source.format not in ("JPEG", "MPO")
        source = read_picture(source, name).pixels[..., :3] if in_colour else read_mask(source, name).pixels
    ids = _whole(as_numbers(source, name), name)
    if ids.ndim == 3 and ids.shape[2] == 3 and ids.size and ids.min() >= 0 and ids.max() < 256:
        return np.asarray(ids @ np.array([1, 256, 256**2], np.int32))
    if not ids.size or ids.ndim < 2 or ids.shape[2:] not in ((), (2,)):
        raise InputError(
            f"{sentence_case(name)} has the shape {ids.shape}, but a map is H×W ids, H×W×3 bytes of colour, "
            "or H×W×2 categories and instances."
        )
    return ids


def _whole(numbers: Array, name: str) -> Array:
    with np.errstate(invalid="ignore"):
        ids = np.ascontiguousarray(numbers, np.int32)
    if not np.can_cast(numbers.dtype, np.int32) and (odd := ids != numbers).any():
        raise InputError(
            f"{sentence_case(name)} has {quoted(numbers[odd][0])}. Ids are whole numbers of 32 bits."
        )
    return ids


def _from_plain_png(content: bytes) -> "Array | None":
    """COCO's kind of PNG, in a third of Pillow's time. None leaves any other, or a damaged one, to Pillow."""
    if not content.startswith(_PNG_START) or content[24:29] != _PLAIN_RGB:
        return None
    with suppress(struct.error, zlib.error, ValueError):
        (width, height), at, parts = struct.unpack_from(">II", content, 16), 8, []
        while content[at + 4 : at + 8] != b"IEND":
            end = at + 8 + struct.unpack_from(">I", content, at)[0]
            if struct.unpack_from(">I", content, end)[0] != zlib.crc32(chunk := content[at + 4 : end]):
                return None
            parts += [chunk[4:]] if chunk.startswith(b"IDAT") else []
            at = end + 4
        if 0 < width * height <= MOST_PIXELS:
            # The chunks' checksums hold, so zlib's own, over a hundred times the bytes, can be skipped.
            inflater, pitch = zlib.decompressobj(-zlib.MAX_WBITS), 3 * width + 1
            scanlines = inflater.decompress(b"".join(parts)[2:], height * pitch)
            return colour_ids(np.frombuffer(scanlines, np.uint8).reshape(height, pitch))
    return None

"""Pixels from image files and Pillow images, at their full depth."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.rows import Array

MOST_PIXELS = 80_000_000
"""A file that declares more is refused before it is decoded."""

SUFFIXES = frozenset(
    {
        ".png",
        ".jpg",
        ".jpeg",
        ".tif",
        ".tiff",
        ".bmp",
        ".gif",
        ".webp",
        ".pgm",
        ".ppm",
        ".pbm",
        ".pnm",
        ".npy",
    }
)
# Pillow opens more, but cuts the deep samples of some (AVIF, JPEG 2000) to 8 bits without a sign.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_TIFF_BITS, _TIFF_PLANES = 258, 284


def is_picture(item: Any) -> bool:
    """True for a Pillow image or an image file's path, whose channels always come last."""
    if isinstance(item, Path):
        return item.suffix.lower() != ".npy"
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(item, pillow.Image)


def read_picture(source: Any, name: str) -> Array:
    """H×W or H×W×C intensities. A palette is looked up, and an opaque alpha channel is dropped."""
    return _read(source, name, _intensities)


def read_mask(source: Any, name: str) -> Array:
    """H×W labels. A palette is not looked up."""
    return _read(source, name, _labels)


def _read(source: Any, name: str, decode: Callable[[Any, str], Array]) -> Array:
    from PIL import Image, UnidentifiedImageError

    try:
        if not isinstance(source, Path):
            return decode(source, name)
        with Image.open(source, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise _too_large(name)
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise InputError(f"{name} holds several frames. Save each apart, or all as one .npy array.")
            return decode(image, name)
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_large(name) from None
    except UnidentifiedImageError:
        raise InputError(
            f"Cannot read {name}: it is damaged, or not a PNG, JPEG, TIFF, BMP, GIF, WebP or Netpbm image "
            "of a supported depth."
        ) from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} declares more than {MOST_PIXELS:,} pixels, the limit for an image file. "
        "Cut it into tiles, or save it as .npy."
    )


def _intensities(image: Any, name: str) -> Array:
    if image.mode in ("P", "PA"):
        pixels = _opaque(np.asarray(image.convert("RGBA")))
        return pixels[..., 0] if _is_grey(pixels) else pixels
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    return _samples(image, name)


def _labels(image: Any, name: str) -> Array:
    if image.format in ("JPEG", "MPO"):
        raise InputError(f"{name} is a JPEG, whose compression alters labels. Save masks as PNG or .npy.")
    if image.mode in ("P", "PA"):
        return np.asarray(image.getchannel(0) if image.mode == "PA" else image)
    pixels = _samples(image, name)
    if _is_grey(pixels):
        return pixels[..., 0]
    if pixels.ndim == 3:
        raise InputError(
            f"{name} is a colour or transparent image, not a map of labels. Turn each colour into its class "
            "number, and save those as a grey or palette PNG, or as .npy."
        )
    return pixels


def _is_grey(pixels: Array) -> bool:
    return pixels.shape[2:] == (3,) and all((pixels[..., 0] == pixels[..., c]).all() for c in (1, 2))


def _samples(image: Any, name: str) -> Array:
    if image.mode not in ("1", "L", "LA", "RGB", "RGBA", "I", "F") and not image.mode.startswith("I;16"):
        raise InputError(f"{name} is in the colour mode {image.mode}. Convert it to RGB or grey.")
    tiles = getattr(image, "tile", None)
    if tiles and image.format == "PPM" and tiles[0][0] != "raw" and image.mode != "1":
        largest = tiles[0][3][-1]
        if largest != 255 and (largest, image.mode) != (65535, "I"):
            raise InputError(f"{name} has samples up to {largest}, which would be rescaled. Save it as PNG.")
    if tiles and image.mode in ("RGB", "RGBA") and _is_deep(image):
        return _opaque(_deep_colour(image, name))
    pixels = np.asarray(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
        return pixels.astype(np.uint16, copy=False)
    return _opaque(pixels) if image.mode in ("LA", "RGBA") else pixels


def _opaque(pixels: Array) -> Array:
    """Without an alpha channel that is full everywhere, since it would count as a perfect match."""
    if pixels.shape[2] == 3 or pixels[..., -1].min() < np.iinfo(pixels.dtype).max:
        return pixels
    return pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]


def _is_deep(image: Any) -> bool:
    if image.format == "TIFF":
        return bool(max(image.tag_v2.get(_TIFF_BITS, (8,))) > 8)
    return image.format == "PNG" and _layout(image.tile[0]).endswith(";16B")


def _layout(tile: Any) -> str:
    return str(tile.args if isinstance(tile.args, str) else tile.args[0])


def _deep_colour(image: Any, name: str) -> Array:
    """Pillow keeps one byte of each 16-bit colour sample. Told the other byte order, it keeps the other."""
    layout = _layout(image.tile[0])
    planar = image.format == "TIFF" and image.tag_v2.get(_TIFF_PLANES, 1) != 1
    if planar or layout.startswith("RGBa") or not image.filename:
        raise InputError(f"{name} has 16-bit colour in a form that cannot be read whole. Use a PNG file.")
    if layout == "LA;16B":
        return _decoded_as(image, "RGBA").view(">u2").astype(np.uint16)
    big_endian = layout[-1] == "B" or (layout[-1] == "N" and sys.byteorder == "big")
    high, low = (_decoded_as(image, layout[:-1] + order) for order in ("BL" if big_endian else "LB"))
    return high.astype(np.uint16) << 8 | low  # type: ignore[no-any-return]


def _decoded_as(image: Any, layout: str) -> Array:
    from PIL import Image

    with Image.open(image.filename, formats=[image.format]) as fresh:
        fresh.tile = [
            tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
            for tile in fresh.tile
        ]
        return np.asarray(fresh)

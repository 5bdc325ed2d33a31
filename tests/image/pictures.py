"""Seeded test images, and PNG files of kinds that Pillow cannot write."""

import struct
import zlib

import numpy as np


def pair(seed, shape, kind=np.uint8):
    """A reference with both smooth and rough parts, a noisy copy, and their range."""
    random = np.random.default_rng(seed)
    smooth = np.sin(random.normal(0, 0.2, shape).cumsum(axis=0).cumsum(axis=1) / 4)
    reference = (0.5 + 0.4 * smooth + random.normal(0, 0.02, shape)).clip(0, 1)
    image = (reference + random.normal(0.01, random.uniform(0.01, 0.2), shape)).clip(0, 1)
    peak = 1 if np.dtype(kind).kind == "f" else min(np.iinfo(kind).max, 65535)
    return (reference * peak).astype(kind), (image * peak).astype(kind), peak


def write_png(path, width, height, depth, colour_type, scanlines):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(scanlines)) + chunk(b"IEND", b"")
    )
    return path

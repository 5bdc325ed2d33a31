"""The saved-state container: a zip of state.json and .npy arrays. Nothing in it is pickled."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.rows import Array, Coded, Ragged, Rows

FORMAT = 1
_MANIFEST = "jaeda-state.json"


def write_state(stream: IO[bytes], content: Mapping[str, Any]) -> None:
    """`content` is JSON values, arrays, `Rows` and their columns."""
    arrays: list[Array] = []
    manifest = {"format": FORMAT, "content": _encoded(content, arrays)}
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(2, 0), allow_pickle=False)


def _encoded(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(np.ascontiguousarray(value))
        return {"array": len(arrays) - 1}
    if isinstance(value, Rows):
        return {"rows": _encoded([value.size, value.columns, value.facts], arrays)}
    if isinstance(value, Coded):
        return {"coded": [_encoded(value.codes, arrays), list(value.names)]}
    if isinstance(value, Ragged):
        return {"ragged": _encoded([value.offsets, value.columns], arrays)}
    if isinstance(value, Mapping):
        return {"map": [[name, _encoded(inner, arrays)] for name, inner in value.items()]}
    if isinstance(value, list | tuple):
        return [_encoded(inner, arrays) for inner in value]
    return value.item() if isinstance(value, np.generic) else value


def read_state(stream: IO[bytes], name: str) -> Any:
    head = stream.read(30 + len(_MANIFEST))
    if not head:
        raise InputError(f"{name} is empty, so it is not a jaeda state.")
    if not b"PK\x03\x04".startswith(head[:4]) or not _MANIFEST.encode().startswith(head[30:]):
        raise InputError(f"{name} is not a jaeda state file.")
    try:
        with zipfile.ZipFile(stream) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it has been repacked")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] <= FORMAT:
                return _decoded(manifest["content"], archive)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(name, error) from None
    raise InputError(
        f"{name} was saved in format {manifest['format']} by a newer jaeda; this one reads up to format "
        f"{FORMAT}. Upgrade jaeda."
    )


def damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is truncated or damaged ({error}).")


def _decoded(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decoded(inner, archive) for inner in value]
    if not isinstance(value, dict):
        return value
    ((kind, body),) = value.items()
    if kind == "array":
        return _array(archive, f"{body}.npy")
    if kind == "map":
        return {name: _decoded(inner, archive) for name, inner in body}
    if kind == "coded":
        return Coded(_decoded(body[0], archive), body[1])
    made = {"rows": Rows, "ragged": Ragged}[kind](*_decoded(body, archive))
    if isinstance(made, Rows) and any(len(column) != made.size for column in made.columns.values()):
        raise ValueError("its columns differ in length")
    return made


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_2_0(member)
        if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError(f"{name} is not the array that it declares")
        member.seek(0)
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
        member.read()  # The checksum is compared at the end of the member.
    return array

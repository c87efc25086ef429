"""The file that holds models and checkpoints: safetensors with a version and a checksum."""

import json
import math
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from matfac.runtime.memory import CACHE_LINE, TooLargeError, aligned_zeros, require_memory
from matfac.storage.atomic import PathLike, atomic_path
from matfac.storage.codec import Decoder, Encoder, UnknownEntryError

FORMAT_VERSION = 1
_MAX_HEADER = 100_000_000  # safetensors' limit
_DTYPES = {"BOOL": np.dtype(bool)} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in [("u", (1, 2, 4, 8)), ("i", (1, 2, 4, 8)), ("f", (2, 4, 8))]
    for size in sizes
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class _RefusedError(Exception):
    """Why a file that may well be intact cannot be opened."""


def write(path: PathLike, kind: str, content: Any) -> None:
    """Write the arrays straight from memory, and the same bytes for the same content.

    The safetensors package would copy them twice or replace the file itself, and shuffles its keys.
    """
    encoder = Encoder()
    document = json.dumps(encoder.encode(content, kind))
    metadata = {
        "format": f"matfac {kind}",
        "version": str(FORMAT_VERSION),
        "document": document,
        "checksum": checksum(document, encoder.arrays),
    }
    # The format allows no gaps. In this order each array starts as well aligned as its length is.
    arrays = sorted(encoder.arrays.items(), key=lambda pair: -math.gcd(pair[1].nbytes, CACHE_LINE))
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name, array in arrays:
        offsets = [end, end := end + array.nbytes]
        dtype = _DTYPE_NAMES[array.dtype]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % CACHE_LINE)
    if len(text) > _MAX_HEADER:
        raise ValueError(f"this {kind} holds too much outside arrays to be saved")
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(_bytes_of(array) for _, array in arrays)


def read(path: PathLike, kind: str, mmap: bool = False) -> Any:
    with Path(path).open("rb") as file:
        try:
            header = _read_header(file, kind)
            metadata = header.pop("__metadata__")
            arrays = _slice_arrays(header, _read_body(file, mmap))
            if checksum(metadata["document"], arrays) != metadata["checksum"]:
                raise ValueError("its checksum does not match")
            return Decoder(arrays).decode(json.loads(metadata["document"]))
        except (_RefusedError, UnknownEntryError) as error:
            raise ValueError(f"{path} {error}") from None
        except TooLargeError:
            raise
        except _FAULTS as error:
            raise ValueError(f"{path} is damaged: {error}") from error


def _read_body(file: Any, mmap: bool) -> np.ndarray:
    start = file.tell()
    if mmap:
        return np.asarray(np.memmap(file, np.uint8, "r"))[start:]
    size = os.fstat(file.fileno()).st_size - start
    require_memory(size, f"loading {file.name} without mmap=True")
    body = aligned_zeros((size,), np.uint8)
    return body[: file.readinto(body)]


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def checksum(document: str, arrays: dict[str, np.ndarray]) -> str:
    """Return the CRC-32 of the document, then of each array's name, type, shape and bytes."""
    crc = zlib.crc32(document.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {list(array.shape)}".encode(), crc)
        crc = zlib.crc32(_bytes_of(array), crc)
    return f"{crc:08x}"


def _read_header(file: Any, kind: str) -> dict[str, Any]:
    length = int.from_bytes(file.read(8), "little")
    if length > _MAX_HEADER or file.peek(1)[:1] != b"{":
        raise _RefusedError(f"is not a matfac {kind} file, or is cut short")
    text = file.read(length)
    if len(text) < length:
        raise ValueError("it is cut short")
    header = json.loads(text)
    metadata = header.get("__metadata__", {})
    if metadata.get("format") != f"matfac {kind}":
        raise _RefusedError(f"is not a matfac {kind} file")
    if int(metadata["version"]) > FORMAT_VERSION:
        raise _RefusedError(
            f"has format version {metadata['version']}, newer than this matfac reads"
            f" ({FORMAT_VERSION}); upgrade matfac"
        )
    if metadata["version"] != str(FORMAT_VERSION):
        raise ValueError(f"no format version {metadata['version']} exists")
    return dict(header)


def _slice_arrays(header: dict[str, Any], body: np.ndarray) -> dict[str, np.ndarray]:
    size = max((entry["data_offsets"][1] for entry in header.values()), default=0)
    if len(body) != size:
        raise ValueError("it is cut short" if len(body) < size else "it has bytes after its end")
    return {
        name: body[slice(*entry["data_offsets"])]
        .view(_DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in header.items()
    }

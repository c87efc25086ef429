"""The file that holds models and checkpoints: safetensors with a version and a checksum."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from matfac.storage.atomic import PathLike, atomic_path
from matfac.storage.codec import Decoder, Encoder

FORMAT_VERSION = 1
_DTYPES = {"BOOL": np.dtype(bool)} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in [("u", (1, 2, 4, 8)), ("i", (1, 2, 4, 8)), ("f", (2, 4, 8))]
    for size in sizes
}


class _RefusedError(Exception):
    """Why a file that may well be intact cannot be opened."""


def write(path: PathLike, kind: str, content: Any) -> None:
    import safetensors.numpy

    encoder = Encoder()
    document = json.dumps(encoder.encode(content, kind))
    metadata = {
        "format": f"matfac {kind}",
        "version": str(FORMAT_VERSION),
        "document": document,
        "checksum": checksum(document, encoder.arrays),
    }
    # Written by Python, so that a full disk is an OSError and the file's mode is the usual one.
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(encoder.arrays, metadata))


def read(path: PathLike, kind: str, mmap: bool = False) -> Any:
    with Path(path).open("rb") as file:
        try:
            header = _read_header(file, kind)
            metadata = header.pop("__metadata__")
            start = file.tell()
            file.seek(0)
            whole = np.memmap(file, np.uint8, "r") if mmap else np.fromfile(file, np.uint8)
            arrays = _slice_arrays(header, np.asarray(whole)[start:])
            if checksum(metadata["document"], arrays) != metadata["checksum"]:
                raise ValueError("its checksum does not match")
            return Decoder(arrays).decode(json.loads(metadata["document"]))
        except _RefusedError as error:
            raise ValueError(f"{path} {error}") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error


def checksum(document: str, arrays: dict[str, np.ndarray]) -> str:
    """Return the CRC-32 of the document, then of each array's name, type, shape and bytes."""
    crc = zlib.crc32(document.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {list(array.shape)}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


def _read_header(file: Any, kind: str) -> dict[str, Any]:
    length = int.from_bytes(file.read(8), "little")
    if length > 100_000_000 or file.peek(1)[:1] != b"{":  # the limit is safetensors'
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

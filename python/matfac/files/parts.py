"""Finding the files behind a path, and opening them as bytes or text."""

from __future__ import annotations

import atexit
import bz2
import codecs
import contextlib
import glob
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from matfac.storage.atomic import PathLike

Paths = PathLike | Sequence[PathLike]

# Markers, checksums and notes that lie beside the parts in a folder.
_NOT_DATA = re.compile(r"[._]|(readme|licen[cs]e)(\.|$)", re.IGNORECASE)
_GUESSED_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def list_parts(path: Paths) -> list[Path]:
    """Return the files that a path, folder, glob or list names, with part-2 before part-10."""
    if isinstance(path, list | tuple):
        parts = [part for each in path for part in list_parts(each)]
    elif not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise ValueError(f"expected the path of a file, not {type(path).__name__}")
    elif (single := Path(path).expanduser()).is_dir():
        children = [child for child in single.iterdir() if not _NOT_DATA.match(child.name)]
        parts = [part for child in _in_order(children) for part in _files_under(child)]
    elif single.exists():
        parts = [single if single.is_file() else _spool(single)]
    elif matches := glob.glob(str(single), recursive=True):  # noqa: PTH207
        found = [Path(match) for match in matches if not Path(match).name.startswith("_")]
        parts = list(dict.fromkeys(p for match in _in_order(found) for p in _files_under(match)))
    else:
        raise FileNotFoundError(f"there is no file {path}")
    if not parts:
        raise ValueError(f"{path} holds no data files")
    return parts


def _files_under(path: Path) -> list[Path]:
    is_bare = path.is_dir() and all(_NOT_DATA.match(child.name) for child in path.iterdir())
    return [] if is_bare else list_parts(path)


def _in_order(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _spool(pipe: Path) -> Path:
    """Copy a pipe to a scratch file, since finding a layout reads the start twice."""
    copy = Path(tempfile.mkdtemp(prefix="matfac-"), pipe.name)
    atexit.register(shutil.rmtree, copy.parent, ignore_errors=True)
    with pipe.open("rb") as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        names = [name for name in files if not _NOT_DATA.match(Path(name).name)]
        if len(names) != 1:
            raise ValueError(f"{path} holds {len(names)} data files; unpack it and name one")
        return archive.open(names[0])


def _open_with_arrow(path: Path, mode: str) -> Any:
    return io.BufferedReader(pa.input_stream(path)) if mode == "rb" else pa.output_stream(path)


COMPRESSIONS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": lambda path, mode: gzip.open(path, mode, compresslevel=6),  # noqa: SIM115
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_with_arrow,
    ".lz4": _open_with_arrow,
    ".zip": _open_zip,
}


def ending_of(path: Path) -> str:
    """Return the ending that tells the format, which comes before that of any compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (PermissionError, FileNotFoundError):
        raise
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from error


@contextlib.contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Open with any line ending. Bytes that the encoding lacks come as lone surrogates."""
    try:
        with open_bytes(path) as file, io.TextIOWrapper(file, encoding, "surrogateescape") as text:
            yield text
    except UnicodeError as error:
        raise ValueError(f"{path} is not {encoding} text ({error}); {ENCODING_HINT}") from None


ENCODING_HINT = "name its encoding with encoding= (--encoding)"


def find_encoding(path: Path, given: str | None) -> str:
    """Return the `given` encoding, UTF-8 if the first megabyte allows it, or else a guess."""
    if given is not None:
        try:
            "".encode(given)
        except LookupError:
            raise ValueError(f"there is no text encoding called {given!r}") from None
        return codecs.lookup(given).name
    with open_bytes(path) as file:
        start = file.read(1 << 20)
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in codecs.getincrementaldecoder("utf-8")().decode(start)[:1000]:
            return "utf-8"
    import charset_normalizer

    guess = charset_normalizer.from_bytes(
        start, threshold=1, cp_isolation=_GUESSED_ENCODINGS
    ).best()
    if guess is None:
        raise ValueError(f"{path} is not text in a usual encoding; {ENCODING_HINT}")
    return codecs.lookup(guess.encoding).name

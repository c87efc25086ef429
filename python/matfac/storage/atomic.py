"""Output files that appear whole or not at all."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write, which replaces `path` only if the block succeeds."""
    if _is_stream(path):
        yield Path(path)
        return
    target = Path(path).resolve()
    scratch = _create_beside(target, path)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise _cannot_write(path, error.errno) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Raise now the OSError that writing to `path` would raise later."""
    if not _is_stream(path):
        _create_beside(Path(path).resolve(), path).unlink()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or one another."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if Path(path).resolve() in taken and not _is_stream(path):
            raise ValueError(f"writing {path} would replace another file of this job")
        check_writable(path)
        taken.add(Path(path).resolve())


def _is_stream(path: PathLike) -> bool:
    """Devices and pipes are written in place: renaming over one would destroy it."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def _create_beside(target: Path, shown: PathLike) -> Path:
    # The name keeps its endings, since writers choose formats by them.
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name[-100:]}")
    try:
        if target.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        scratch.touch(target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666, False)
    except OSError as error:
        raise _cannot_write(shown, error.errno or errno.EIO) from None
    return scratch


def _cannot_write(path: PathLike, code: int) -> OSError:
    return OSError(code, f"cannot write {os.fspath(path)}: {os.strerror(code)}")

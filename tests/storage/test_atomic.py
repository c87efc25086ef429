"""A failed write leaves the old file whole, and nothing else."""

import contextlib
import errno
import os
import resource
import threading

import numpy as np
import pytest

from matfac.files.tables import write_table
from matfac.storage import container
from matfac.storage.atomic import atomic_path, check_writable

NUMBERS = np.random.default_rng(0).random(20_000)
WRITERS = {
    "m.matfac": lambda path: container.write(path, "model", NUMBERS),
    **dict.fromkeys(
        ["t.csv", "t.csv.gz", "t.parquet"], lambda path: write_table({"a": NUMBERS}, path)
    ),
}


@contextlib.contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(OSError, match=f"cannot write .*/{name}") as caught, full_disk():
        WRITERS[name](tmp_path / name)
    assert caught.value.errno == errno.EFBIG
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["absent/m.matfac", "file/m.matfac", "folder"])
def test_an_unwritable_path(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    for attempt in (check_writable, WRITERS["m.matfac"]):
        with pytest.raises(OSError, match=f"cannot write .*/{name}"):
            attempt(tmp_path / name)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder"]


def test_a_link_and_its_file_s_mode_are_kept(tmp_path):
    (tmp_path / "file").touch(0o640)
    (tmp_path / "link").symlink_to("file")
    with atomic_path(tmp_path / "link") as scratch:
        scratch.write_text("new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_text() == "new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o640


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    threading.Thread(target=write_table, args=[{"a": np.arange(2)}, pipe], daemon=True).start()
    assert pipe.read_text() == "a\n0\n1\n" and pipe.is_fifo()

"""Every user's top-n, computed on the workers and written as Parquet parts."""

from __future__ import annotations

import contextlib
import copy
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from matfac.cluster.history import ShardedHistory
from matfac.cluster.machines import Cluster
from matfac.files.tables import write_table
from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_integer
from matfac.serving.filters import Filters
from matfac.serving.snapshot import Snapshot
from matfac.storage.atomic import PathLike

_PARTS = "top-*.parquet"
_ROWS_AT_ONCE = 1 << 20


def write_recommendations(
    model: Recommender, events: Any, folder: PathLike, client: Any, n: int = 10, **filters: Any
) -> list[Path]:
    """Write the rows of `model.recommend_batch(n=n)` as Parquet parts, and return their paths.

    Parameters
    ----------
    model
        A fitted `MF` or `ImplicitALS`.
    events
        What the users have seen, as any source that `fit` takes on a cluster. It must cover the
        training events and may hold later ones; those of unknown ids are ignored.
    folder
        A path that the workers share with this process. It appears whole or not at all, and
        replaces only an empty folder or an earlier result.
    filters
        Those of `recommend`.
    """
    model._check_cluster()
    check_integer("n", n, 1)
    Filters(**filters)  # raises for a bad one
    snapshot, blank = model.snapshot, type(model)(**model.get_params())
    known, cluster = snapshot.history, Cluster(client, model.n_threads)
    with _replacing(Path(folder).resolve()) as scratch:
        history = ShardedHistory.read(cluster, events, False, indexes=(known.users, known.items))
        if short := np.count_nonzero(history.user_counts < known.user_counts):
            raise ValueError(
                f"these events lack some of what {short:,} users had seen in training, which would"
                " be recommended to them again; give all the events"
            )

        def arguments(shard: int) -> list[Any]:
            return [blank, scratch / _PARTS.replace("*", f"{shard:05}"), n, filters]

        names = history.serve(snapshot, _write, arguments)
        for leftover in {path.name for path in scratch.iterdir()} - set(names):
            (scratch / leftover).unlink()  # from a worker that was killed as it wrote
    return [Path(folder, name) for name in names]


@contextlib.contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, which takes the place of `folder` if the block succeeds."""
    if folder.exists() and not (folder.is_dir() and {*folder.iterdir()} == {*folder.glob(_PARTS)}):
        raise ValueError(f"{folder} exists and is not a folder of lists; name a new one")
    scratch = folder.with_name(f".partial-{secrets.token_hex(4)}-{folder.name[-100:]}")
    try:
        scratch.mkdir()
    except OSError as error:
        raise OSError(error.errno, f"cannot write {folder}: {error.strerror}") from None
    try:
        (scratch / "new").mkdir()
        yield scratch / "new"
        if folder.exists():
            folder.rename(scratch / "old")
        (scratch / "new").rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write(
    snapshot: Snapshot, n_threads: int, blank: Recommender, path: Path, n: int, filters: Any
) -> str:
    model = copy.copy(blank).set_params(n_threads=n_threads)
    vars(model)["snapshot_"] = snapshot
    users, step = model.user_ids_, max(_ROWS_AT_ONCE // min(n, len(snapshot.items)), 1)
    groups = (users[start : start + step] for start in range(0, len(users), step))
    write_table((model.recommend_batch(group, n, **filters) for group in groups), path)
    return path.name

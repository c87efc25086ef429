"""Reading ratings from files, and the commands from a file to every user's top ten."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import matfac as mf
from bench import inputs
from bench.harness import OURS, Result, case, race
from matfac.storage.atomic import atomic_path

PANDAS = "pandas"


def ratings_file(shape: str, ending: str, text_ids: bool = False) -> Path:
    path = inputs.cache_dir() / f"ratings-{shape}{'-text' * text_ids}{ending}"
    if not path.exists():
        users, items, values = inputs.ratings(shape)
        columns = {"user": users.astype(np.int64), "item": items.astype(np.int64)}
        if text_ids:
            for role, codes in columns.items():
                ids = [
                    f"{role[0]}{code * 2654435761 % 2**32:08x}" for code in range(codes.max() + 1)
                ]
                columns[role] = pa.array(ids).take(codes)
        _write(pa.table(columns | {"rating": values.astype(np.float64)}), path)
    return path


def _write(table: pa.Table, path: Path) -> None:
    with atomic_path(path) as scratch:
        if path.suffix == ".parquet":
            pq.write_table(table, scratch)
        else:
            options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
            pyarrow.csv.write_csv(table, scratch, options)


def _with_pandas(path: Path, engine: str) -> int:
    frame = pd.read_csv(path, engine=engine)
    return sum(len(pd.factorize(frame[role])[1]) for role in ("user", "item"))


def _with_matfac(path: Path) -> int:
    data = mf.read_interactions(path)
    return data.n_users + data.n_items


@case("read-csv")
def read_csv() -> Iterator[Result]:
    for text_ids in (False, True):
        path = ratings_file("ml10m", ".csv", text_ids)
        sides = {
            OURS: lambda path=path: _with_matfac(path),
            PANDAS: lambda path=path: _with_pandas(path, "c"),
            "pandas, pyarrow engine": lambda path=path: _with_pandas(path, "pyarrow"),
        }
        job = f"10M-row CSV with {'text' if text_ids else 'integer'} ids to numbered events"
        yield race(job, sides, "distinct ids", float)

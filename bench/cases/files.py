"""Reading ratings from files, and the commands from a file to every user's top ten."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import matfac as mf
from bench import inputs
from bench.harness import OURS, THREADS, Result, case, race
from bench.memory import Child, run_matfac, run_python
from matfac.storage.atomic import atomic_path

SCRIPT = Path(__file__).parents[1] / "peers" / "implicit_script.py"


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
            "pandas": lambda path=path: _with_pandas(path, "c"),
            "pandas, pyarrow engine": lambda path=path: _with_pandas(path, "pyarrow"),
        }
        job = f"10M-row CSV with {'text' if text_ids else 'integer'} ids to numbered events"
        yield race(job, sides, "distinct ids", float, repeats=11)


def _plays() -> tuple[Path, pd.DataFrame]:
    """Return a CSV of play counts in random order, and the 100,000 pairs that it leaves out."""
    cells, path = inputs.counts("ml10m").tocoo(), inputs.cache_dir() / "plays-ml10m.csv"
    plays = pa.table({"user": cells.row, "item": cells.col, "plays": cells.data})
    order = np.random.default_rng(0).permutation(len(plays))
    if not path.exists():
        _write(plays.take(order[100_000:]), path)
    return path, plays.take(order[:100_000]).to_pandas()


@case("commands")
def commands() -> Iterator[Result]:
    (source, held_out), rank, passes = _plays(), 64, 15
    with tempfile.TemporaryDirectory() as folder:
        model, top = Path(folder, "model.npz"), Path(folder, "top.parquet")

        def ours() -> Child:
            settings = ["--rank", rank, "--max-iter", passes, "--tol", 0, "--threads", THREADS]
            settings += ["--reg", 0.01, "--set", "reg_exponent=0", "--set", "alpha=1"]  # its loss
            trained = run_matfac("train", source, "-o", model, *settings)
            listed = run_matfac("recommend", model, "-n", 10, "-o", top, "--threads", THREADS)
            return max(trained, listed, key=lambda child: child.megabytes)

        def script() -> Child:
            return run_python(SCRIPT.read_text(), source, model, top, rank, passes, THREADS)

        yield race(
            f"CSV to a model and every top-10 in Parquet, rank {rank}, {passes} passes",
            {OURS: ours, "pandas and implicit": script},
            "share of held-out pairs listed",
            lambda _: (
                len(pd.read_parquet(top).merge(held_out, on=["user", "item"])) / len(held_out)
            ),
        )


@case("train-memory")
def train_memory() -> Iterator[Result]:
    source = ratings_file("netflix", ".parquet")
    with tempfile.TemporaryDirectory() as folder:
        sides = {OURS: lambda: run_matfac("train", source, "-o", Path(folder, "m"))}
        yield race("matfac train on 100M ratings in Parquet", sides, repeats=1)


@case("help", quick=True)
def help_text() -> Iterator[Result]:
    yield race("matfac --help", {OURS: lambda: run_matfac("--help")}, repeats=5)

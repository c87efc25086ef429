"""Two one-thread Dask workers, against two threads in one process and against Spark."""

import contextlib
import functools
import os
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import matfac as mf
from bench import inputs
from bench.harness import (
    OURS,
    THREADS,
    Result,
    case,
    peak_megabytes,
    race,
    remembered,
)
from matfac.storage.atomic import atomic_path

N_PARTS = 20
SPARK = "Spark MLlib"
SPARK_BLOCKS = 2  # 1.4 times as fast as the default of 10
ALS_RANK = 16
LADDER = 2, 3, 5, 8


def rating_parts(shape: str) -> list[Path]:
    """Return Parquet parts that each hold a random share of the ratings."""
    paths = [inputs.cache_dir() / f"ratings-{shape}-part-{k}.parquet" for k in range(N_PARTS)]
    if not paths[-1].exists():
        columns = (np.array_split(column, N_PARTS) for column in inputs.ratings(shape))
        for path, *part in zip(paths, *columns, strict=True):
            with atomic_path(path) as scratch:
                pq.write_table(pa.table(part, names=["user", "item", "rating"]), scratch)
    return paths


@contextlib.contextmanager
def warm_workers() -> Iterator[Any]:
    with mf.cluster.connect(workers=THREADS, n_threads=1) as client:
        mf.MF(2, solver="als", max_iter=1, reg=1).fit(rating_parts("ml10m")[:2], client=client)
        yield client


@case("cluster-pass")
def dsgd_pass() -> Iterator[Result]:
    """Passes 2 to 11 include any periodic copy of the factors that the driver takes."""
    for shape in ("ml10m", "netflix"):
        parts, model = rating_parts(shape), mf.MF(max_iter=11, tol=0, n_threads=THREADS)
        events = mf.read_interactions(parts)
        passes: dict[str, list[float]] = {"two workers": [], "two threads": []}

        def fit(side: str, data: Any, client: Any, model: Any = model, log: Any = passes) -> Any:
            log[side].append(model.fit(data, client=client).history_["seconds"][1:].mean())
            return model.history_["loss"][-1]

        with warm_workers() as client:
            sides = {
                "two workers": lambda parts=parts, client=client: fit("two workers", parts, client),
                "two threads": lambda events=events: fit("two threads", events, None),
            }
            note = "the workers also read the files"
            yield race(
                f"11 DSGD passes with set-up, {shape} shape", sides, "loss", float, note=note
            )
        medians = {side: statistics.median(times) for side, times in passes.items()}
        ratio = medians["two workers"] / medians["two threads"]
        yield Result(f"one DSGD pass, {shape} shape", medians, note=f"{ratio:.2f} times the time")


@case("cluster-memory")
def memory() -> Iterator[Result]:
    """Every fifth of the parts has nearly all the users and items."""
    parts, result = rating_parts("netflix"), Result("the driver's peak memory, netflix shape")
    with warm_workers() as client:
        for some in (parts[: N_PARTS // 5], parts):
            peak = peak_megabytes(lambda some=some: mf.MF(max_iter=2).fit(some, client=client))
            result.megabytes[f"{100 * len(some) // N_PARTS} million events"] = peak
    yield result


@case("cluster-spill")
def spill() -> Iterator[Result]:
    from distributed import Client, LocalCluster

    parts, limit = rating_parts("netflix"), 1000
    where = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            memory_limit=limit * 1e6,
            dashboard_address=None,
            **where,
        ) as cluster,
        Client(cluster) as client,
    ):
        model, workers = mf.MF(max_iter=2), client.nthreads().keys()
        sides = {f"{limit:,} MB worker": lambda: model.fit(parts, client=client)}
        result = race("2 DSGD passes over 1,200 MB of events", sides, repeats=1)
        result.seconds["its last pass"] = model.history_["seconds"][-1]
        result.note = "the worker " + (
            "survived" if client.nthreads().keys() == workers else "died"
        )
    yield result


@contextlib.contextmanager
def spark_session() -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": f"local[{THREADS}]",
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


Predict = Callable[[np.ndarray, np.ndarray], np.ndarray]


def fit_spark(session: Any, parts: list[Path], reg: float, passes: int) -> Predict:
    """Spark has no biases, so it gets centred ratings."""
    from pyspark.ml.recommendation import ALS

    frame = session.read.parquet(*map(str, parts))
    mean = frame.agg({"rating": "avg"}).first()[0]
    als = ALS(rank=ALS_RANK, maxIter=passes, regParam=reg, seed=0).setNumBlocks(SPARK_BLOCKS)
    model = als.fit(frame.withColumn("rating", frame["rating"] - mean))

    def rows(factors: Any, ids: np.ndarray) -> np.ndarray:
        table = factors.toArrow()
        by_id = np.zeros((max(ids.max(), np.max(table["id"])) + 1, ALS_RANK), np.float32)
        by_id[table["id"]] = (
            table["features"].combine_chunks().flatten().to_numpy().reshape(-1, ALS_RANK)
        )
        return by_id[ids]

    def predict(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        products = rows(model.userFactors, users) * rows(model.itemFactors, items)
        return np.clip(mean + products.sum(1), 0.5, 5)

    return predict


def rmse(predict: Predict, part: Path) -> float:
    users, items, ratings = (column.to_numpy() for column in pq.read_table(part).columns)
    return float(np.sqrt(np.mean((predict(users, items) - ratings) ** 2)))


def our_model(reg: float | str, passes: int) -> Any:
    return mf.MF(ALS_RANK, solver="als", reg=reg, max_iter=passes, tol=0)


@case("cluster-spark")
def als_against_spark() -> Iterator[Result]:
    *train, validation, test = rating_parts("ml10m")
    with spark_session() as session, warm_workers() as client:

        def spark_loss(reg: float, passes: int) -> float:
            name = f"spark-als-{ALS_RANK}-{SPARK_BLOCKS}-{reg}-{passes}"
            return remembered(
                name, lambda: rmse(fit_spark(session, train, reg, passes), validation)
            )

        def our_loss(reg: float, passes: int) -> float:
            return rmse(our_model(reg, passes).fit(events).predict, validation)

        reg = min((0.025, 0.05, 0.1), key=lambda reg: spark_loss(reg, LADDER[-1]))
        target = 1.002 * min(spark_loss(reg, passes) for passes in LADDER[-2:])
        theirs = LADDER[-1]
        for passes in LADDER[-2::-1]:  # downward, which spares runs of the slower side
            if spark_loss(reg, passes) > target:
                break
            theirs = passes
        events = mf.read_interactions(train)  # one machine has the same scores, and is quicker
        ours = next((r, n) for n in LADDER for r in (0.5, 1, 2) if our_loss(r, n) <= target)
        sides = {
            OURS: lambda: our_model(*ours).fit(train, client=client).predict,
            SPARK: lambda: fit_spark(session, train, reg, theirs),
        }
        note = f"validation target {target:.4f}; (reg, passes) {ours} against {reg, theirs}"
        job = f"ALS from Parquet to equal RMSE, rank {ALS_RANK}, ml10m shape"
        score = functools.partial(rmse, part=test)
        yield race(job, sides, "test RMSE", score, note=note)
        automatic = {OURS: lambda: our_model("auto", 2).fit(train, client=client).predict}
        yield race('the same with reg="auto" and 2 passes', automatic, "test RMSE", score)

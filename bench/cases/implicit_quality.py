"""How well ImplicitALS ranks on public logs."""

import gzip
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

import matfac as mf
from bench import inputs
from bench.harness import Result, case

DAY = 86_400
# The penalty was chosen on events held out of the training file.
TUNED = {
    "ncf-ml-1m": {"n_components": 256, "alpha": 8.0, "reg": 0.0107},
    "gowalla": {"n_components": 1024},
}


def scores(
    job: str, metrics: list[str], models: dict[str, Any], test: Any, **options: Any
) -> Iterator[Result]:
    found = {name: mf.evaluate(model, test, metrics, **options) for name, model in models.items()}
    for metric in metrics:
        yield Result(job, metric=metric, quality={name: found[name][metric] for name in models})


def default_and_tuned(name: str) -> dict[str, Any]:
    train = mf.read_interactions(inputs.data_path(name) / "train.csv.gz")
    settings = {"ImplicitALS()": {}, "tuned": TUNED[name]}
    return {label: mf.ImplicitALS(**given).fit(train) for label, given in settings.items()}


def ncf_candidates() -> np.ndarray:
    """Return a row for each user: the user, the held-out item, and 99 others."""
    text = gzip.decompress((inputs.data_path("ncf-ml-1m") / "candidates.txt.gz").read_bytes())
    return np.array(re.findall(rb"\d+", text), np.int64).reshape(-1, 101)


def retail_sales() -> mf.Interactions:
    path = inputs.data_path("online-retail") / "sales.csv.gz"
    return mf.read_interactions(path, skip_missing=True)


@case("implicit-ncf")
def ncf() -> Iterator[Result]:
    rows = ncf_candidates()
    test = mf.Interactions.from_arrays(rows[:, 0], rows[:, 1])
    allow = {int(row[0]): row[1:] for row in rows}
    models = default_and_tuned("ncf-ml-1m")
    yield from scores("ncf-ml-1m", ["hit_rate@10", "ndcg@10"], models, test, allow=allow)


@case("implicit-gowalla")
def gowalla() -> Iterator[Result]:
    test = mf.read_interactions(inputs.data_path("gowalla") / "test.csv.gz")
    yield from scores("gowalla", ["recall@20", "ndcg@20"], default_and_tuned("gowalla"), test)


@case("implicit-retail")
def retail() -> Iterator[Result]:
    sales = retail_sales()
    train, test = mf.split(sales, at=sales.seconds().max() - 30 * DAY)
    models = [mf.Popularity(half_life="14d"), mf.ImplicitALS()]
    models += [mf.ImplicitALS(half_life=half_life) for half_life in ("14d", "30d")]
    fitted = {repr(model): model.fit(train) for model in models}
    yield from scores("online-retail, last 30 days", ["ndcg@10"], fitted, test, min_value=1)

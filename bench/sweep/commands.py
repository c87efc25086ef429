"""Every command as a whole process, beside the script that a user of the peers would write."""

import contextlib
import functools
from pathlib import Path

import scipy.io

import matfac as mf
from bench.harness import OURS, THREADS
from bench.inputs import cache_dir
from bench.memory import Child, run_matfac, run_python
from bench.sweep import data
from bench.sweep.grid import Contest, Point, sweep

# Each command runs in a folder {at} that `files` has filled.
COMMANDS = {
    "train": "train {at}/plays.csv -o {at}/out --model implicit --rank {rank} --max-iter 10",
    "recommend": "recommend {at}/model -o {at}/out.parquet",
    "similar": "similar {at}/model {item}",
    "predict": "predict {at}/model {at}/new.csv -o {at}/out.csv",
    "evaluate": "evaluate {at}/model {at}/new.csv --metrics ndcg@10",
    "update": "update {at}/model {at}/new.csv -o {at}/out",
    "tune": "tune {at}/plays.csv -o {at}/out --model implicit --trials 3",
    "factorize": "factorize {at}/counts.mtx -k {rank} -o {at}/factors",
    "topics": "topics {at}/documents.csv --column text -k {rank}",
    "info": "info {at}/model",
}
_READ = """import numpy as np, pandas as pd, scipy.sparse as sp
plays = pd.read_csv(f"{at}/plays.csv")
(users, user_ids), (items, item_ids) = pd.factorize(plays.user), pd.factorize(plays.item)
counts = sp.csr_matrix((plays.plays.to_numpy("float32"), (users, items)))
"""
_IMPLICIT = """from implicit.cpu.als import AlternatingLeastSquares as ALS
import threadpoolctl; threadpoolctl.threadpool_limits(1, "blas")
"""
_LOAD = _IMPLICIT + 'model = ALS.load(f"{at}/peer.npz")\n'
SCRIPTS = {
    "train": _READ
    + _IMPLICIT
    + """model = ALS(rank, iterations=10)
model.fit(counts, show_progress=False)
model.save(f"{at}/peer.npz")""",
    "recommend": _READ
    + _LOAD
    + """best, scores = model.recommend(np.arange(len(user_ids)), counts)
top = {"user": user_ids.repeat(10), "item": item_ids[best.ravel()], "score": scores.ravel()}
pd.DataFrame(top).to_parquet(f"{at}/out.parquet")""",
    "similar": _LOAD + "print(model.similar_items(0))",
    "factorize": """import numpy as np, scipy.io, sklearn.decomposition
model = sklearn.decomposition.NMF(rank)
np.savetxt(f"{at}/W.csv", model.fit_transform(scipy.io.mmread(f"{at}/counts.mtx")), "%.7g")
np.savetxt(f"{at}/H.csv", model.components_, "%.7g")""",
    "topics": """import pandas as pd, sklearn.decomposition, sklearn.feature_extraction.text as text
words = text.TfidfVectorizer(stop_words="english")
matrix = words.fit_transform(pd.read_csv(f"{at}/documents.csv").text)
topics = sklearn.decomposition.NMF(rank).fit(matrix).components_
print(words.get_feature_names_out()[topics.argsort()[:, -10:]])""",
}
_ARGUMENTS = "at, rank = sys.argv[1], int(sys.argv[2])\n"


@functools.cache
def files(point: Point) -> tuple[Path, str]:
    """Return a folder with the inputs and a model, and the id of an item."""
    at = cache_dir() / f"sweep-commands-{point.cells}-{point.ids}"
    at.mkdir(exist_ok=True)
    seen, new = (data.plays(point, part) for part in data.split_counts(point))
    seen.to_csv(at / "plays.csv", index=False)
    new.to_csv(at / "new.csv", index=False)
    scipy.io.mmwrite(at / "counts.mtx", data.counts(point))
    (at / "documents.csv").write_text("\n".join(["text", *data.documents(point)]))
    mf.ImplicitALS(point.rank, max_iter=4, n_threads=THREADS).fit(seen).save(at / "model")
    with contextlib.suppress(ModuleNotFoundError):
        _script("train", at, point.rank)
    return at, str(seen["item"][0])


def _script(name: str, at: Path, rank: int) -> Child:
    return run_python(_ARGUMENTS + SCRIPTS[name], at, rank)


def command(name: str, point: Point) -> Contest:
    at, item = files(point)
    words = [word.format(at=at, rank=point.rank, item=item) for word in COMMANDS[name].split()]
    sides = {OURS: functools.partial(run_matfac, *words)}
    if name in SCRIPTS:
        sides["script"] = functools.partial(_script, name, at, point.rank)
    return Contest(sides)


for _name in COMMANDS:
    sweep(f"command-{_name}", functools.partial(command, _name), "ids", "10m", False, rank=20)

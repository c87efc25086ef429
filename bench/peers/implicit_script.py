"""What a user of pandas and implicit writes to get from a CSV to a model and every top ten.

Usage: python implicit_script.py PLAYS.csv MODEL.npz TOP.parquet RANK PASSES THREADS
"""

import sys

import numpy as np
import pandas as pd
import scipy.sparse as sp
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

source, model_path, top_path = sys.argv[1:4]
rank, passes, threads = map(int, sys.argv[4:])

plays = pd.read_csv(source)
users, user_ids = pd.factorize(plays["user"])
items, item_ids = pd.factorize(plays["item"])
confidences = sp.csr_matrix((1 + np.log1p(plays["plays"].to_numpy(np.float32)), (users, items)))
with threadpool_limits(1, "blas"):
    model = AlternatingLeastSquares(rank, iterations=passes, num_threads=threads, random_state=0)
    model.fit(confidences, show_progress=False)
model.save(model_path)
with threadpool_limits(threads, "blas"):
    best, scores = model.recommend(np.arange(len(user_ids)), confidences, N=10)
top = {"user": user_ids.repeat(10), "item": item_ids[best.ravel()], "score": scores.ravel()}
pd.DataFrame(top).to_parquet(top_path)

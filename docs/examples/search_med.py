"""Search medical abstracts by meaning. Usage: python search_med.py DATA_FOLDER

The abstracts, queries and relevance judgements are MED, from the SMART collections.
"""

import re
import sys
from pathlib import Path

import numpy as np

import matfac as mf

folder = Path(sys.argv[1], "med")
abstracts, queries = (
    re.split(r"\.I \d+\s+\.W", (folder / name).read_text())[1:] for name in ("MED.ALL", "MED.QRY")
)
judgements = np.loadtxt(folder / "MED.REL", int)

lsa = mf.text.LSA(100).fit(abstracts)
print("near 'lens':", *lsa.similar_terms("lens", 5).terms)
for position, score in zip(*lsa.search(queries[0], n=3), strict=True):
    print(f"{score:.2f}", *abstracts[position].split()[:10])

hits = [
    np.isin(lsa.search(query, n=10).positions + 1, judgements[judgements[:, 0] == number, 1])
    for number, query in enumerate(queries, 1)
]
print(f"precision at 10: {np.mean(hits):.3f}")

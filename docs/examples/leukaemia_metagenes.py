"""Find kinds of leukaemia from gene expression. Usage: python leukaemia_metagenes.py DATA

The data is that of Golub et al. 1999, as prepared by Brunet et al. 2004.
"""

import sys
from pathlib import Path

import numpy as np

import matfac as mf
from matfac.nmf import cluster_labels, survey_ranks

folder = Path(sys.argv[1], "all-aml")
X = np.loadtxt(folder / "ALL_AML_data.txt").T  # 38 samples by 5,000 genes
names = (folder / "ALL_AML_samples.txt").read_text().split()[: len(X)]
is_aml = np.char.startswith(names, "AML")

for share in (0, 0.1):
    right = []
    for seed in range(10):
        model = mf.NMF(2, beta_loss="kullback-leibler", random_state=seed)
        W = model.fit_transform(X, mask=np.random.default_rng(seed).random(X.shape) < share)
        same = np.sum(cluster_labels(W, model.components_) == is_aml)
        right.append(max(same, len(X) - same))
    print(f"samples right with {share:.0%} hidden, median of ten seeds: {np.median(right):g}")

survey = survey_ranks(model.set_params(tol=1e-3), X, range(2, 7), n_restarts=8)
print(survey.table.round(3))
print(f"cophenetic correlation at rank 3: {survey.consensus[3].cophenetic:.3f}")
mf.plot.rank_survey(survey).savefig("ranks.png")
mf.plot.consensus_map(survey.consensus[3], names).savefig("consensus.png")

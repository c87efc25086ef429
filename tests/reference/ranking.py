"""Top-n lists and ranking metrics, straight from their definitions."""

import numpy as np


def top_n(scores, is_eligible, n):
    """Return the codes of one user's best items, equal scores in rising order of code."""
    order = np.argsort(-scores, kind="stable")
    return order[is_eligible[order]][:n]


def list_metrics(listed, relevant, k):
    ranks = [rank for rank, item in enumerate(listed[:k], 1) if item in relevant]
    best = min(k, len(relevant))
    return {
        "precision": len(ranks) / k,
        "recall": len(ranks) / len(relevant),
        "ndcg": sum(1 / np.log2(r + 1) for r in ranks) / sum(1 / np.log2(np.arange(best) + 2)),
        "map": sum(hit / rank for hit, rank in enumerate(ranks, 1)) / best,
        "mrr": 1 / ranks[0] if ranks else 0,
        "hit_rate": float(bool(ranks)),
    }


def auc(positive_scores, negative_scores):
    return np.mean((np.sign(positive_scores[:, None] - negative_scores) + 1) / 2)

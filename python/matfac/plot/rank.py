"""Pictures that help to choose the rank of an NMF."""

from typing import Any

import numpy as np

from matfac.nmf.rank import Consensus, RankSurvey
from matfac.plot.axes import grid_axes, single_axes


def rank_survey(survey: RankSurvey) -> Any:
    """Draw the held-out error at each rank, and beside it the agreement of restarts."""
    table = survey.table.sort_index()
    axes = grid_axes(2 if survey.consensus else 1, 2, (4.5, 3.5))
    axes[0].plot(table["held_out_error"], marker="o")
    axes[0].axvline(survey.best_rank, color="gray", linestyle=":")
    axes[0].set_ylabel("RMSE on held-out cells")
    if survey.consensus:
        for measure in ("cophenetic", "dispersion"):
            axes[1].plot(table[measure], marker="o", label=measure)
        axes[1].set_ylabel("agreement of restarts")
        axes[1].legend()
    for ax in axes:
        ax.set_xlabel("rank")
        ax.locator_params(axis="x", integer=True)
        ax.grid(alpha=0.3)
    return axes[0].figure


def consensus_map(consensus: Consensus, names: Any = None, ax: Any = None) -> Any:
    """Draw how often each two rows clustered together, in the order of their tree."""
    order = consensus.order
    if names is not None and len(names) != len(order):
        raise ValueError(f"there are {len(names):,} names for {len(order):,} rows")
    ax = single_axes(ax, (7, 5.5))
    image = ax.imshow(
        consensus.matrix[np.ix_(order, order)], cmap="Blues", vmin=0, vmax=1, aspect="auto"
    )
    ax.figure.colorbar(image, ax=ax, label="share of restarts in one cluster")
    ax.set(xticks=[], yticks=[], title=f"cophenetic correlation {consensus.cophenetic:.3f}")
    if names is not None:
        size = min(9, 300 / len(order))
        ax.set_yticks(range(len(order)), np.asarray(names)[order], fontsize=size, parse_math=False)
    return ax.figure

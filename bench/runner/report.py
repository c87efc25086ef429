"""Results as text: one at a time, and all in a table."""

import math

from bench.harness import OURS, REFERENCE, Result

_COLUMNS = ["ratio", "job", "matfac", "fastest peer", "NumPy", "quality", "peak MB", "note"]


def describe(result: Result) -> str:
    speedup = f": {result.speedup:.1f} times the fastest peer" if result.speedup else ""
    lines = [f"{result.job}{speedup}"]
    for side in {**result.seconds, **result.quality, **result.megabytes}:
        cells = [
            f"{result.seconds[side]:10.4g} s" if side in result.seconds else "",
            f"{result.metric} {result.quality[side]:.6g}" if side in result.quality else "",
            f"{result.megabytes[side]:,.0f} MB" if side in result.megabytes else "",
        ]
        lines.append("  ".join([f"  {side:<28}", *filter(None, cells)]))
    return "\n".join(lines + [f"  ({result.note})"] * bool(result.note))


def table(results: list[Result], not_run: dict[str, str]) -> str:
    """Return Markdown, worst ratio first. Paired figures are matfac's and the fastest peer's."""
    ordered = sorted(results, key=lambda result: result.speedup or math.inf)
    rows = [_COLUMNS, ["---"] * len(_COLUMNS), *map(_row, ordered)]
    lines = [f"| {' | '.join(cell.replace('|', '∣') for cell in row)} |" for row in rows]
    return "\n".join([*lines, "", *(f"- {name}: {why}" for name, why in not_run.items())])


def _row(result: Result) -> list[str]:
    peer = result.fastest_peer

    def time(side: str | None) -> str:
        return f"{1000 * result.seconds[side]:,.1f} ms" if side in result.seconds else ""

    def pair(figures: dict[str, float], style: str) -> str:
        if OURS not in figures:
            return ", ".join(f"{side} {figure:{style}}" for side, figure in figures.items())
        return " / ".join(f"{figures[side]:{style}}" for side in (OURS, peer) if side in figures)

    return [
        f"{result.speedup:.2f}" if result.speedup else "",
        result.job,
        time(OURS),
        f"{time(peer)}, {peer}" if peer else "",
        time(REFERENCE),
        f"{result.metric} {pair(result.quality, '.5g')}".strip(),
        pair(result.megabytes, ",.0f"),
        result.note,
    ]

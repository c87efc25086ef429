import json
from pathlib import Path
from typing import Annotated, Any

import typer


def info(
    model: Annotated[Path | None, typer.Argument(help="A model file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Describe a saved model or, without one, this installation."""
    import matfac

    facts = _describe(matfac.load(model, mmap=True)) if model else matfac.build_info()
    width = max(map(len, facts))
    lines = (f"{name:<{width}}  {_plain(value)}" for name, value in facts.items())
    print(json.dumps(facts, default=str) if as_json else "\n".join(lines))


def _describe(model: Any) -> dict[str, Any]:
    facts = {"model": model.stored_as}
    if snapshot := getattr(model, "snapshot", None):
        history = snapshot.history
        facts |= {"users": len(history.users), "items": len(history.items)}
        facts |= {"events": history.n_events, "rank": snapshot.items.factors.shape[1]}
    elif hasattr(model, "components_"):
        facts["rank"], facts["features"] = model.components_.shape
    passes: Any = getattr(model, "history_", [])
    if len(passes):
        facts |= {"passes": len(passes), "loss": float(passes["loss"][-1])}
        facts["seconds"] = float(passes["seconds"].sum())
    return facts | {"settings": model.get_params(deep=False)}


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={part!r}" for name, part in value.items())
    if isinstance(value, list):
        return " ".join(value)
    return f"{value:.5g}" if isinstance(value, float) else str(value)

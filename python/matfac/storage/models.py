"""Saving and loading models."""

from typing import Any

from matfac.storage import container
from matfac.storage.atomic import PathLike
from matfac.storage.stored import Saveable


def save(model: Saveable, path: PathLike) -> None:
    if not any(name.endswith("_") for name in vars(model)):
        raise ValueError(f"this {type(model).__name__} is not fitted yet; call fit before save")
    container.write(path, "model", model)


def load(path: PathLike, *, mmap: bool = False) -> Any:
    """Read a model that `save` wrote.

    With `mmap`, its arrays are read-only views of the file, which several processes can share.
    A cut, corrupt, foreign or newer file raises ValueError.
    """
    return container.read(path, "model", mmap)

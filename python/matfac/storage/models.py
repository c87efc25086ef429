"""Saving and loading models."""

from typing import Any

from matfac.runtime.stored import Stored
from matfac.storage import container
from matfac.storage.atomic import PathLike


class Saveable(Stored):
    """A model with a public `save`."""

    def save(self, path: PathLike) -> None:
        """Write the fitted model to one file, atomically. `matfac.load` reads it."""
        if not any(name.endswith("_") for name in vars(self)):
            raise ValueError(f"this {type(self).__name__} is not fitted yet; call fit before save")
        container.write(path, "model", self)


def load(path: PathLike, *, mmap: bool = False) -> Any:
    """Read a model that `save` wrote.

    With `mmap`, its arrays are read-only views of the file, which several processes can share.
    A cut, corrupt, foreign or newer file raises ValueError.
    """
    return container.read(path, "model", mmap)

"""The state of a run, saved between passes so that it can resume."""

import json
import time
from pathlib import Path
from typing import Any

from matfac.storage import container
from matfac.storage.atomic import PathLike, check_writable
from matfac.storage.codec import Encoder

# Training runs this many times as long as a save took before the next save.
_WORK_PER_SAVE = 5


class Checkpoint:
    """A file that belongs to one run: the one with these `settings` and `data`."""

    def __init__(self, path: PathLike, settings: Any, data: Any) -> None:
        check_writable(path)
        self._path = Path(path)
        self._owner = {"settings": fingerprint(settings), "data": fingerprint(data)}
        self._next_save = 0.0

    def load(self) -> Any:
        """Return the saved state, or None if there is none yet."""
        if not self._path.exists():
            return None
        saved = container.read(self._path, "checkpoint")
        for part, expected in self._owner.items():
            if saved[part] != expected:
                raise ValueError(
                    f"the checkpoint {self._path} comes from a run with other {part};"
                    " delete it or name another file"
                )
        return saved["state"]

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_save

    def save(self, state: Any) -> None:
        start = time.monotonic()
        container.write(self._path, "checkpoint", {**self._owner, "state": state})
        end = time.monotonic()
        self._next_save = end + _WORK_PER_SAVE * (end - start)


def fingerprint(content: Any) -> str:
    """Return a short digest of anything that a model file could hold."""
    encoder = Encoder()
    return container.checksum(json.dumps(encoder.encode(content, "")), encoder.arrays)

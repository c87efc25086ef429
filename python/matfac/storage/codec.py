"""Turn objects into a JSON document plus plain arrays, and back, without running their code.

Numbers, text, booleans, None and lists stand for themselves. Anything else is a JSON object with
one of the tags of `Decoder`; docs/model-file.md lists them.
"""

import datetime
import functools
import operator
from typing import Any

import numpy as np

import matfac
from matfac.runtime.arrow import from_numpy, text_buffers, text_from_buffers, to_numpy
from matfac.runtime.stored import Stored


class UnknownEntryError(ValueError):
    """A sound file holds a class or tag from a later version."""

    def __init__(self, name: str) -> None:
        super().__init__(f"holds a {name}, which this matfac does not know; upgrade matfac")


class Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        # Holding each array keeps its id from being reused; one that is shared is written once.
        self._seen: dict[int, tuple[np.ndarray, Any]] = {}

    def encode(self, value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in self._seen:
                self._seen[id(value)] = value, self._array(value, path)
            return self._seen[id(value)][1]
        if isinstance(value, np.generic):
            return {"scalar": self.encode(np.array([value]), path)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.encode(part, f"{path}.{i}") for i, part in enumerate(value)]
        if isinstance(value, Stored):
            return {"object": [value.stored_as, self._fields(value.stored_state(), path)]}
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value), path)}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": self._fields(value, path)}
        if isinstance(value, datetime.timedelta):
            return {"timedelta": value.total_seconds()}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self.encode(value.get_state(), path)}
        if isinstance(value, np.random.Generator):
            return {"generator": self.encode(value.bit_generator.state, path)}
        if hasattr(value, "__array__"):  # a data frame given as a setting
            return self.encode(np.asarray(value), path)
        raise ValueError(f"{path} cannot be saved: a model file holds no {type(value).__name__}")

    def _fields(self, fields: dict[str, Any], path: str) -> dict[str, Any]:
        return {name: self.encode(part, f"{path}.{name}") for name, part in fields.items()}

    def _array(self, array: np.ndarray, path: str) -> Any:
        if array.dtype.names:
            return {"records": self._fields({n: array[n] for n in array.dtype.names}, path)}
        if array.dtype.kind in "mM":
            return {"times": [array.dtype.str, self.encode(array.view(np.int64), path)]}
        if array.ndim == 1 and array.dtype.kind in "OU" and all(isinstance(t, str) for t in array):
            parts = list(text_buffers(from_numpy(array)))
            return {"text": [array.dtype.str, *self.encode(parts, path)]}
        if array.dtype.kind not in "biuf" or array.itemsize > 8:
            raise ValueError(f"{path} cannot be saved: it is no array of real numbers or of text")
        while path in self.arrays:  # keys may themselves hold points
            path += "'"
        self.arrays[path] = np.require(array, array.dtype.newbyteorder("<"), "C")
        return {"array": path}


class Decoder:
    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._arrays = arrays

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(part) for part in node]
        if not isinstance(node, dict):
            return node
        match next(iter(node.items()), None):
            case "array", name:
                return self._arrays[name]
            case "scalar", array:
                return self.decode(array)[0]
            case "tuple", parts:
                return tuple(self.decode(parts))
            case "dict", fields:
                return self._fields(fields)
            case "records", fields:
                columns = self._fields(fields)
                return np.rec.fromarrays(
                    list(columns.values()), [(n, c.dtype) for n, c in columns.items()]
                )
            case "times", [dtype, ticks]:
                return self.decode(ticks).view(dtype)
            case "text", [dtype, offsets, data]:
                return _unpack_text(self.decode(offsets), self.decode(data)).astype(dtype)
            case "timedelta", seconds:
                return datetime.timedelta(seconds=seconds)
            case "random_state", state:
                generator = np.random.RandomState()
                generator.set_state(self.decode(state))
                return generator
            case "generator", state:
                return _generator(self.decode(state))
            case "object", [name, fields]:
                stored = object.__new__(_stored_class(name))
                vars(stored).update(self._fields(fields))
                stored.check_loaded()
                return stored
        raise UnknownEntryError(f"tag {', '.join(node)!r}")

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(part) for name, part in fields.items()}


@functools.cache
def _stored_class(name: str) -> type[Stored]:
    if name not in Stored.classes and name.partition(".")[0] in dir(matfac):
        operator.attrgetter(name)(matfac)  # imports it, and with it the classes of its parts
    if name not in Stored.classes:
        raise UnknownEntryError(name)
    return Stored.classes[name]


def _generator(state: dict[str, Any]) -> np.random.Generator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits = kinds[state["bit_generator"]]()
    bits.state = state
    return np.random.Generator(bits)


def _unpack_text(offsets: np.ndarray, characters: np.ndarray) -> np.ndarray:
    text = text_from_buffers(offsets, characters)
    text.validate(full=True)
    return to_numpy(text)

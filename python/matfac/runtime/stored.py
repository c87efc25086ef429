"""The base of every object that a model file can hold."""

import functools
from typing import Any, ClassVar


class Stored:
    """An object that is saved as its class's name and its attributes.

    Both kinds of name are part of the file format. Values of `functools.cached_property` are left
    out. A class in a public submodule gives its path: `class LSA(Saveable, stored_as="text.LSA")`.
    """

    classes: ClassVar[dict[str, type["Stored"]]] = {}
    stored_as: ClassVar[str]

    def __init_subclass__(cls, stored_as: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        is_ours = cls.__module__.startswith("matfac.")
        default = cls.__name__ if is_ours else f"{cls.__module__}.{cls.__qualname__}"
        cls.stored_as = stored_as or default
        Stored.classes[cls.stored_as] = cls

    def stored_state(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), functools.cached_property)
        }

    def check_loaded(self) -> None:
        """Raise ValueError if the state that was just read could lead the core out of bounds."""

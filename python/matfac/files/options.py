"""What a caller may say about a text file, in place of what would be detected."""

from dataclasses import dataclass

from matfac.runtime.checks import check_choice, check_integer

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " ", "comma": ","}


@dataclass
class TextOptions:
    """None means detect. `matfac.read_interactions` describes each."""

    sep: str | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    quotes: bool | None = None

    def __post_init__(self) -> None:
        if self.sep is not None:
            self.sep = _SEPARATOR_NAMES.get(self.sep, self.sep)
            if not isinstance(self.sep, str) or not self.sep or set(self.sep) & set('"\r\n'):
                raise ValueError(f"sep must be text such as ',' or '::', not {self.sep!r}")
        if not isinstance(self.header, bool | None):  # pandas' header=0 means the opposite of False
            raise ValueError(f"header must be True or False, not {self.header!r}")
        check_choice("decimal", self.decimal, [None, ".", ","])
        if self.skip_rows is not None:
            check_integer("skip_rows", self.skip_rows)

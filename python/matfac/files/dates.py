"""Times as people write them: numbers, ISO 8601, or dates in a national order."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from matfac.data.columns import RowError
from matfac.files.numbers import null_if_missing, quick_cast

ISO = "ISO8601"
_DAYS = [
    *(
        f"{order.format(mark)}{mark}%{year}"
        for year in "Yy"
        for mark in "/-"
        for order in ("%d{}%m", "%m{}%d")
    ),
    *("%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y.%m.%d"),
    *(day.format(month) for month in ("%b", "%B") for day in ("%d {} %Y", "%d-{}-%Y", "%d-{}-%y")),
    *(day.format(month) for month in ("%b", "%B") for day in ("{} %d, %Y", "{} %d %Y")),
]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S%z"]
_LOOKS_LIKE_DATE = re.compile(
    r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d\d?,? \d{4})"
    r"([ T].*)?",
    re.IGNORECASE,
)
_HINT = "give its form with date_format= (--date-format), or pass time=False (--time none)"


def is_date(cell: str) -> bool:
    return _LOOKS_LIKE_DATE.fullmatch(cell) is not None


class DateForms:
    """The forms that fit a column so far. 01/02/2024 fits two, until a day above 12 turns up."""

    def __init__(self, first: str) -> None:
        forms = [ISO] if re.match(r"\d{4}-", first) else _DAYS
        self.forms = [form for form in forms if _parse(pa.array([first]), form).null_count == 0]
        self.example: str | None = None  # a date that the forms read differently

    def narrow(self, text: pa.Array) -> None:
        """Keep the forms that read the most of these cells."""
        spellings = null_if_missing(text.unique()).drop_null()
        readings = {form: _parse(spellings, form) for form in self.forms}
        fewest = min(reading.null_count for reading in readings.values())
        self.forms = [form for form, reading in readings.items() if reading.null_count == fewest]
        first, last = (readings[self.forms[at]].fill_null(0).to_numpy() for at in (0, -1))
        if self.example is None and (first != last).any():
            self.example = spellings[int(np.argmax(first != last))].as_py()


def find_date_format(first: str, batches: Iterable[pa.Array], where: str) -> str:
    """Return the one form that fits a column, reading no more batches than that takes."""
    dates = DateForms(first)
    if not dates.forms:
        raise ValueError(f"{where}: the time {first!r} is not a number or a usual date; {_HINT}")
    for text in batches if len(dates.forms) > 1 else []:
        dates.narrow(text)
        if len(dates.forms) == 1:
            break
    if len(dates.forms) > 1 and dates.example is not None:
        raise ValueError(
            f"{where}: dates like {dates.example!r} could have the day or the month first;"
            f" give date_format= (--date-format) as {dates.forms[0]} or {dates.forms[-1]}"
        )
    return dates.forms[0]


def parse_dates(text: pa.Array, form: str) -> pa.Array:
    """Return UTC timestamps, null where missing. A time of day may follow what `form` covers."""
    if form == ISO:
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with contextlib.suppress(pa.ArrowInvalid):
                return quick_cast(text, kind).cast(pa.timestamp("us"))
    encoded = text.dictionary_encode()
    spellings = null_if_missing(encoded.dictionary)
    dates = _parse(spellings, form)
    if dates.null_count > spellings.null_count:
        is_bad = np.asarray(dates.is_null()) & np.asarray(spellings.is_valid())
        row = int(is_bad[np.asarray(encoded.indices)].argmax())
        raise RowError("the time", row, f"is {text[row].as_py()!r}, not a date as {form}; {_HINT}")
    return dates.take(encoded.indices)


def _parse(spellings: pa.Array, form: str) -> pa.Array:
    import pandas as pd

    text = spellings.to_numpy(zero_copy_only=False)
    dates = np.full(len(text), np.datetime64("NaT", "us"))
    for clock in [""] if form == ISO or re.search("%[HIM]", form) else _CLOCKS:
        rest = np.isnat(dates)
        parsed = pd.to_datetime(text[rest], format=form + clock, utc=True, errors="coerce")
        dates[rest] = parsed.tz_localize(None).to_numpy()
    return pa.array(dates, from_pandas=True)

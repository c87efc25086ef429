"""Reading a whole matrix and its labels."""

from __future__ import annotations

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from matfac.data.columns import RowError
from matfac.data.id_spelling import as_text
from matfac.data.roles import is_label_name
from matfac.files.delimited import DelimitedText
from matfac.files.formats import MatrixMarket, Parquet, open_source
from matfac.files.numbers import is_missing, mostly_numbers, parse_numbers
from matfac.files.options import TextOptions
from matfac.files.parts import ending_of, list_parts, open_bytes
from matfac.files.sources import Source
from matfac.files.spreadsheet import restore
from matfac.runtime.arrow import is_text, to_numpy
from matfac.runtime.memory import require_memory
from matfac.runtime.sparse import checked_sparse
from matfac.storage.atomic import PathLike


class LabelledMatrix(NamedTuple):
    """A NumPy array or SciPy CSR array, and its labels as text, or None where the file has none."""

    values: Any
    row_labels: np.ndarray | None = None
    column_labels: np.ndarray | None = None


def read_matrix(
    path: PathLike, *, row_labels: bool | None = None, **options: Any
) -> LabelledMatrix:
    """Read a matrix from delimited text, Parquet, ``.npy``, ``.npz`` or Matrix Market.

    Parameters
    ----------
    path : path
        One file, which may be compressed.
    row_labels : bool, optional
        Whether the first column labels the rows. By default it does if it holds text, or has an
        empty name or one like ``id``.
    **options
        ``sep``, ``header``, ``encoding``, ``decimal``, ``skip_rows`` and ``quotes``, as for
        `read_interactions`. The header labels the columns.

    Returns
    -------
    LabelledMatrix
        The named tuple ``(values, row_labels, column_labels)``. Empty cells and NA are NaN.
    """
    return read_matrix_with_layout(path, row_labels=row_labels, **options)[0]


def read_matrix_with_layout(
    path: PathLike, *, row_labels: bool | None = None, **options: Any
) -> tuple[LabelledMatrix, str]:
    text_options = TextOptions(**options)
    file, *others = list_parts(path)
    if others:
        raise ValueError(f"{path} names {len(others) + 1} files, and a matrix is read from one")
    if ending_of(file) in (".npy", ".npz"):
        matrix, layout = LabelledMatrix(_read_numpy(file)), "NumPy"
    elif isinstance(source := open_source(file, text_options), MatrixMarket):
        matrix, layout = LabelledMatrix(source.matrix()), source.describe()
    else:
        matrix = _read_table(source, row_labels, text_options.decimal)
        layout = source.describe() + ", row labels" * (matrix.row_labels is not None)
    values = _checked(matrix.values, file)
    if row_labels is None:
        _refuse_totals(matrix, file)
    return matrix._replace(values=values), "{}: {}; {:,} by {:,}".format(
        file, layout, *values.shape
    )


def _checked(values: Any, path: Path) -> Any:
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {values.dtype} of shape {values.shape}, not a real matrix")
    if 0 in values.shape:
        raise ValueError(f"{path} is empty: its matrix has shape {values.shape}")
    if not isinstance(values, np.ndarray):
        import scipy.sparse

        require_memory(8 * values.shape[0], f"the matrix in {path}")
        values = scipy.sparse.csr_array(values)
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def _read_numpy(path: Path) -> Any:
    import scipy.sparse

    with open_bytes(path) as file:
        try:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            if "format" in loaded and "shape" in loaded:
                file.seek(0)
                return checked_sparse(scipy.sparse.load_npz(file))
            if len(loaded) != 1:
                raise ValueError(f"it holds the arrays {list(loaded)}, not just one")
            return np.asarray(loaded[loaded.files[0]])
        except (ValueError, KeyError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            cause = re.sub(r"(?s).*pickle.*", "it is not an array of plain numbers", str(error))
            raise ValueError(f"{path} cannot be read as a matrix: {cause}") from error


def _read_table(source: Source, row_labels: bool | None, decimal: str | None) -> LabelledMatrix:
    label_at = _label_column(source, row_labels)
    positions = [at for at in range(len(source.names)) if at != label_at]
    sep = source.sep
    if isinstance(source, DelimitedText):
        # Without labels, only its place identifies a row, so one with no values must stay.
        source.keep_empty_rows = label_at is None
    names = [source.names[at] for at in positions]

    def convert(columns: list[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
        labels = as_text(columns.pop(0) if label_at is not None else pa.nulls(0)).fill_null("")
        return _numbers(columns, names, decimal, sep), to_numpy(restore(labels) if sep else labels)

    if not positions:
        raise ValueError(f"{source.path} has no columns of numbers ({source.describe()})")
    blocks = list(source.read(positions if label_at is None else [label_at, *positions], convert))
    values = np.concatenate([np.empty((0, len(names))), *(numbers for numbers, _ in blocks)])
    if sep:  # spreadsheets pad with empty rows and unnamed columns
        is_filled = ~np.isnan(values)
        is_named = [source.has_header and name != "" for name in names]
        width = len(np.trim_zeros(is_filled.any(axis=0) | is_named, "b"))
        height = len(np.trim_zeros(is_filled.any(axis=1), "b")) if label_at is None else None
        values, names = np.ascontiguousarray(values[:height, :width]), names[:width]
    return LabelledMatrix(
        values,
        None
        if label_at is None or not blocks
        else np.concatenate([labels for _, labels in blocks]),
        np.array(names, object) if source.has_header else None,
    )


def _label_column(source: Source, row_labels: bool | None) -> int | None:
    if isinstance(source, Parquet) and len(source.index_names) == 1 and row_labels is not False:
        return source.names.index(source.index_names[0])
    if row_labels is not None:
        return 0 if row_labels else None
    is_named = source.has_header and is_label_name(source.names[0])
    if is_named or any(re.match(r"'|0\d+$", cell) for cell in source.sample(0)):
        return 0
    for at in (0, len(source.names) - 1):
        cells = source.sample(at)
        if not all(map(is_missing, cells)) and not mostly_numbers(cells):
            return at
    return None


def _refuse_totals(matrix: LabelledMatrix, path: Path) -> None:
    """A spreadsheet's row or column of totals would dominate every factor."""
    for side, labels in (("row", matrix.row_labels), ("column", matrix.column_labels)):
        if labels is not None and re.fullmatch(r"(?i)(grand )?totals?:?", labels[-1]):
            raise ValueError(
                f"{path}: the last {side} is called {labels[-1]!r}; remove it, or keep it by"
                " passing row_labels=True or False (--row-labels, --no-row-labels)"
            )


def _numbers(
    columns: list[pa.Array], names: list[str], decimal: str | None, sep: str
) -> np.ndarray:
    height = len(columns[0])
    try:
        if sep:  # parsed together, so that any column can prove the decimal mark
            cells = parse_numbers(pa.concat_arrays(columns), decimal, sep, "")
        else:
            cells = pa.concat_arrays([_typed(c, n) for c, n in zip(columns, names, strict=True)])
    except RowError as error:
        column, row = divmod(error.row, height)
        raise RowError(f"the cell in column {names[column]}", row, error.cause) from None
    cells = cells.fill_null(np.nan) if cells.null_count else cells
    return to_numpy(cells).reshape(len(columns), height).T


def _typed(column: pa.Array, name: str) -> pa.Array:
    try:
        if not is_text(column):
            return column.cast(pa.float64(), safe=False)
    except pa.ArrowException:
        pass
    raise ValueError(f"the column {name} holds {column.type}, not numbers")

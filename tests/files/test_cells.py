"""Ids, numbers and dates keep their meaning, and a bad cell is reported with its line."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matfac as mf
from matfac.files.plain_rows import DECIMALS, INTEGERS, split_plain

HEADER = "user,item,rating\n"
FILLER = "".join(f"{row},{row % 7},{row % 5}\n" for row in range(5000))


@pytest.mark.parametrize("last", ["x", "007", "NA", "1e3", "+1", "12345678901234567890"])
def test_a_text_id_on_the_last_line(write, small_batches, last):
    data = mf.read_interactions(write(f"{HEADER}{FILLER[: FILLER.index('200,')]}{last},1,1"))
    assert data.users.raw().tolist() == [*map(str, range(200)), last]
    assert data.items.raw().dtype == np.int64


def test_wide_and_negative_integer_ids(write, small_batches):
    users = [*range(200), 2**31, 2**63 - 1, -5]
    data = mf.read_interactions(write(HEADER + "".join(f"{user},1,1\n" for user in users)))
    assert data.users.raw().tolist() == users


def test_many_text_ids_of_every_length(write):
    rng = np.random.default_rng(0)
    ids = [
        f"{'x' * (n % 40)}é{n // 80}{'y' * (n % 80 // 40)}" for n in rng.integers(9000, size=30_000)
    ]
    data = mf.read_interactions(write(HEADER + "".join(f"{id_},1,1\n" for id_ in ids)))
    assert data.users.raw().tolist() == ids
    assert data.users.index.ids.tolist() == sorted(set(ids))


@given(st.lists(st.text("0123456789" * 3 + ".-e", min_size=1, max_size=20), min_size=1, max_size=3))
def test_the_core_converts_as_python_does_or_leaves_text(cells):
    for column in [cells, *([cell] for cell in cells), *([cell[:8]] for cell in cells)]:
        text = "".join(f"{cell},{cell}\r\n" for cell in column).encode()
        integers, decimals = split_plain(text, ",", 2, {0: INTEGERS, 1: DECIMALS})
        assert list(map(str, integers.to_pylist())) == column
        assert decimals.to_pylist() == column or decimals.to_pylist() == list(map(float, column))


def test_the_core_converts_usual_numbers_itself():
    cells = ["0", "3.5", ".25", "12345678", "1024.125", "3.7", "-2", "5.", "0.12345678901234"]
    for cell in cells:
        (column,) = split_plain(f"{cell},x\n".encode(), ",", 2, {0: DECIMALS})
        assert column.to_pylist() == [float(cell)]
    for text in [
        b"1,2\n3\n",
        b"1,2,3\n4\n",
        b"1,2\r9\n1,2\r\n",
        b"1,\x002\n",
        b"\xff,2\n",
        b",2\n",
    ]:
        assert split_plain(text, ",", 2, {0: INTEGERS}) is None


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2"], [1234.5, 2]),
        (["1,234.5", "1,000"], [1234.5, 1000]),
        (["1\u00a0234", "−0,5"], [1234, -0.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1e-6", "+3.7"], [1e-6, 3.7]),
    ],
)
def test_numbers(write, cells, values):
    text = "".join(f"1;2;{cell}\n" for cell in cells)
    assert mf.read_interactions(write("user;item;value\n" + text)).values.tolist() == values


def test_a_decimal_comma_after_many_whole_numbers(write):
    data = mf.read_interactions(write((HEADER + FILLER).replace(",", ";") + "1;1;2,5"))
    assert data.values[-1] == 2.5 and data.values.dtype == np.float32


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["2024-01-02", "2024-02-01T10:00:00+02:00"], "2024-02-01 08:00"),
        (["13/01/2024", "01/02/2024 8:26"], "2024-02-01 08:26"),
        (["1/13/24", "2/1/24 8:26 PM"], "2024-02-01 20:26"),
        (["01.02.2024"], "2024-02-01"),
        (["1 Feb 2024"], "2024-02-01"),
        (["February 1, 2024"], "2024-02-01"),
        (["01/02/2024"] * 3000 + ["01/13/2024", "02/01/2024"], "2024-02-01"),
    ],
)
def test_written_dates(write, cells, last):
    text = "user\titem\tdate\n" + "".join(f"1\t2\t{cell}\n" for cell in cells)
    assert mf.read_interactions(write(text)).times[-1] == pd.Timestamp(last)


def test_ambiguous_dates_need_a_format(write):
    path = write("user,item,date\n1,2,01/02/2024 10:00\n")
    with pytest.raises(ValueError, match="day or the month first; give date_format"):
        mf.read_interactions(path)
    assert mf.read_interactions(path, date_format="%d/%m/%Y").times[0] == pd.Timestamp(
        "2024-02-01 10:00"
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",2,3", "the user id is empty; skip_missing=True"),
        ("1, ,3", "the item id is empty"),
        ("1,2,NaN", "the value is empty or NaN"),
        ("1,2,inf", "the value is infinite"),
        ("1,2,1e40", "the value is 1e.40, beyond the limit"),
        ("1,2,good", "the value is 'good', which is not a number"),
        ('1,2,"1,234"', "decimals or for thousands"),
        ("1,2", "expected 3 fields but found 2"),
        ("1,2,3,5", "expected 3 fields but found 4"),
        ('1,"2,3', "opens a quote"),
        ('1,"2,3\n4,5",6', "holds a line break"),
        ("1,\0,3", "not utf-8 text"),
        (HEADER.strip(), "the value is 'rating'"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(write, monkeypatch, row, cause, newline):
    monkeypatch.setattr("matfac.files.delimited.BLOCK_SIZE", 10_000)
    text = f"Title\n{HEADER}\n{FILLER},,\n{row}\n1,2,3\n".replace("\n", newline)
    with pytest.raises(ValueError, match=rf"events\.csv, line 5005: .*{cause}"):
        mf.read_interactions(write(text))


def test_a_stray_quote_in_an_unused_column_loses_no_rows(write):
    path = write('user,item,text\n1,1,"a\n2,2,b\n3,3,"c"\n')
    with pytest.raises(ValueError, match="line 2: a field opens a quote"):
        mf.read_interactions(path)
    assert len(mf.read_interactions(path, quotes=False)) == 3


def test_quoted_line_breaks_across_batches(write, small_batches):
    text = "user,item,text\n" + "".join(f'{row},1,"a\n9,9,9\nb"\n' for row in range(200))
    assert mf.read_interactions(write(text)).users.raw().tolist() == list(range(200))


def test_skipped_rows_are_counted_and_their_ids_forgotten(write):
    with pytest.warns(UserWarning, match="empty field: 3"):
        data = mf.read_interactions(
            write(HEADER + "a,x,1\n,y,2\nb,z,NA\n\nc,w\n"), skip_missing=True
        )
    assert (data.users.index.ids.tolist(), data.items.index.ids.tolist()) == (["a"], ["x"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (HEADER, "is empty"),
        ("1\n2\n", "only one column"),
        ("who,what,how\n1,2,3\n", "looks like the user; name it with user="),
        ("user,item,score,stars\n1,2,3,4\n", "could be any of"),
        ("1,2,3,4,5\n", "could be any of"),
        ("ann,heat\nbob,jaws\n", "could be a header or data"),
        ("a;b|c\na;b|d\n", "separator could also be"),
        ("user,item\n1,2\nuser,item\n3,4\n", "line 3: this row repeats the header"),
        ("user;item;count\n1;2;1.234\n", "line 2: .*decimals or for thousands"),
        ("user,item,rating\n1,2,3,5\n1,3,4,5\n", "line 2: expected 3 fields"),
        ("user,item,date\n1,2,2024-01-31\n1,2,2024-02-31\n", "line 3: the time is '2024-02-31'"),
        ("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2,5\n", "line 3 holds ','"),
        (b"PK\3\4 a workbook", "not delimited text, Parquet or Matrix Market"),
        (b"PAR1\x15 cut", "not a whole Parquet file"),
    ],
)
def test_ambiguous_and_broken_files_are_refused(write, text, cause):
    with pytest.raises(ValueError, match=rf"events\.csv.*{cause}"):
        mf.read_interactions(write(text))


def test_parquet_errors_give_the_row(tmp_path, small_batches):
    users = [*range(120), None]
    pd.DataFrame({"user": users, "item": 1}).to_parquet(tmp_path / "events.parquet")
    with pytest.raises(ValueError, match="row 121: the user id is empty"):
        mf.read_interactions(tmp_path / "events.parquet")


def test_the_plain_path_takes_only_quotes_that_enclose_whole_fields():
    long = "x" * 40
    text = f'"12","a",3\r\n7,"{long}","4.5"\r\n'.encode()
    columns = split_plain(text, ",", 3, {0: INTEGERS, 1: (), 2: DECIMALS}, quotes=True)
    assert [column.to_pylist() for column in columns] == [[12, 7], ["a", long], [3, 4.5]]
    assert split_plain(b'"1",2\n', ",", 2, {0: INTEGERS})[0].to_pylist() == ['"1"']
    for text in [b'"1,2"\n', b'","\n', b'1,"a""b"\n', b'1,a"b\n', b'1,"a\n2,b"\n', b'"",2\n']:
        assert split_plain(text, ",", 2, {0: INTEGERS}, quotes=True) is None

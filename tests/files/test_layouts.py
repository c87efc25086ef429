"""The same events in the forms that people have them."""

import bz2
import gzip
import lzma
import os
import pickle
import threading
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import matfac as mf
from matfac.files.interactions import read_part, read_with_layout
from matfac.files.layout import find_layout
from matfac.files.parts import list_parts

PLAIN = "user,item,rating\nJosé,007,3.5\nNA,7,4\n"
EVENTS = [["José", "007", 3.5], ["NA", "7", 4.0]]


def rows(path, **options):
    return mf.read_interactions(path, **options).to_frame().to_numpy(object).tolist()


FORMS = {
    "plain": PLAIN,
    "no header": "José,007,3.5\nNA,7,4",
    "tabs": PLAIN.replace(",", "\t"),
    "colons": "José::007::3.5\nNA::7::4\n",
    "pipes": PLAIN.replace(",", "|"),
    "aligned": "  José   007\t3.5 \n  NA       7  4\n",
    "spaces and decimal commas": "José 007 3,5\nNA 7 4,0\n",
    "semicolons and decimal commas": "user;item;rating\nJosé;007;3,5\nNA;7;4\n",
    "quoted decimal commas": 'user,item,rating\nJosé,007,"3,5"\nNA,7,4\n',
    "padded": 'user , item , rating\n José , "007" , 3.5\nNA,\t7,4 \n',
    "reordered": "Book-Rating,note,ISBN,USER_ID\n3.5,a b,007,José\n4,,7,NA\n",
    "index column": ",userId,movieId,rating\n0,José,007,3.5\n1,NA,7,4\n",
    "row names of R": '"user","item","rating"\n"1","José","007",3.5\n"2","NA","7",4\n',
    "title": "Ratings, all of 2024\n\n" + PLAIN,
    "padded title": "Ratings,,\n,,\n" + PLAIN,
    "title and no header": "Ratings,,\n,,\nJosé,007,3.5\nNA,7,4\n",
    "excel's separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "header as a comment": "# user item rating\nJosé 007 3.5\nNA 7 4\n",
    "blank rows": "\nuser,item,rating\n\nJosé,007,3.5\n , ,\n \nNA,7,4\n,,\n",
    "trailing separators": "user,item,rating\nJosé,007,3.5,\nNA,7,4,\n",
    "line break in another column": 'user,item,rating,text\nJosé,007,3.5,"a\n1,2,3,b"\nNA,7,4,\n',
    "unusual last name": "user,item,Note\nJosé,007,3.5\nNA,7,4\n",
    "formula for text": 'user,item,rating\nJosé,"=""007""",3.5\nNA,7,4\n',
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "mixed endings": "user,item,rating\nJosé,007,3.5\r\nNA,7,4\r",
    **{
        name: PLAIN.encode(name)
        for name in ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(write, form):
    assert rows(write(FORMS[form])) == EVENTS


@pytest.mark.parametrize(
    ("ending", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_files_are_read_and_cut_ones_refused(write, ending, compress):
    packed = compress(PLAIN.encode())
    assert rows(write(packed, f"events.csv.{ending}")) == EVENTS
    with pytest.raises(ValueError, match="cut short"):
        rows(write(packed[:-6], f"events.csv.{ending}"))


def test_a_zip_file_with_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "events.zip", "w") as archive:
        archive.writestr("data/README.txt", "About these ratings")
        archive.writestr("data/events.csv", PLAIN)
    assert rows(tmp_path / "events.zip") == EVENTS


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[PLAIN.encode()], daemon=True).start()
    assert rows(pipe) == EVENTS


def test_options_override_detection(write):
    path = write('made up\nwer#was#wie#viel\n"Ж#007#1,234#9\n'.encode("cp1251"))
    options = {"sep": "#", "skip_rows": 1, "encoding": "cp1251", "decimal": ",", "quotes": False}
    assert rows(path, user="WER", item=1, value="wie", **options) == [['"Ж', "007", 1.234]]
    assert rows(write("a,b\nc,d\n"), header=False) == [["a", "b"], ["c", "d"]]
    assert rows(write(PLAIN), value=False) == [row[:2] for row in EVENTS]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,2\n3,4\n", {"user": 0, "item": 1}),
        ("1,2,881250949\n", {"user": 0, "item": 1, "time": 2}),
        ("1,2,5,17\n", {"user": 0, "item": 1, "value": 2, "time": 3}),
        ("1,2,2024-01-31,5\n", {"user": 0, "item": 1, "value": 3, "time": 2}),
        ("NA,null,5\n", {"user": 0, "item": 1, "value": 2}),
        ("user_name,user_id,item_id,views,rating\na,1,2,3,4\n", {"user": 1, "item": 2, "value": 4}),
        ("user,item,session_id\n1,2,3\n", {"user": 0, "item": 1}),
    ],
)
def test_roles(write, text, columns):
    assert find_layout(write(text)).columns == columns


def test_ids_that_are_usual_names_do_not_hide_rows(write):
    assert rows(write("user,item\nplayer,game\nann,go\n")) == [["player", "game"], ["ann", "go"]]
    assert len(rows(write("u1,i1\nu2,i2\nu3,i1\nplayer,game\n"))) == 4


def test_the_layout_says_what_was_used(write):
    path = write("Title\nUser;Film;Score;Date\n1;2;3,5;31.01.2024\n;2;4;01.02.2024\n")
    _, layout = read_with_layout(path, skip_missing=True)
    assert layout.header_of("value") == "Score"
    assert str(layout) == (
        f"{path}: semicolon-separated, utf-8, header, starts on line 2, decimal comma, dates as"
        " %d.%m.%Y; user=User, item=Film, value=Score, time=Date;"
        " rows skipped for an empty field: 1"
    )


def test_parts_come_in_order_whatever_their_headers(write, tmp_path):
    write("", "parts/part-0.csv")
    write("user,item,rating\n1,1,1\n", "parts/part-1.csv")
    write("rating,item,user\n2,2,x\n", "parts/part-2.csv")
    write("3,3,3\n", "parts/part-10.csv")
    write("not data", "parts/_SUCCESS")
    pd.DataFrame({"user": [4], "item": 4, "rating": 4}).to_parquet(tmp_path / "parts/part-11")
    expected = [["1", 1, 1], ["x", 2, 2], ["3", 3, 3], ["4", 4, 4]]
    assert rows(tmp_path / "parts") == rows(tmp_path / "parts/*") == expected

    layout = pickle.loads(pickle.dumps(find_layout(tmp_path / "parts")))
    users = [read_part(part, layout)[0]["user"].tolist() for part in list_parts(tmp_path / "parts")]
    assert users == [[], [1], ["x"], [3], [4]]

    write("movieId,title\n1,Heat\n", "parts/part-12.csv")
    with pytest.raises(ValueError, match=r"part-12\.csv has the columns"):
        rows(tmp_path / "parts")


def test_parquet_keeps_its_types(tmp_path, small_batches):
    frame = pd.DataFrame(
        {
            "user": pd.Categorical([" a", "'007"] * 60),
            "item": np.arange(120.0),
            "value": np.arange(120) / 10,
            "time": pd.date_range("2024-01-01", periods=120, tz="Europe/Paris"),
        }
    )
    frame.to_parquet(tmp_path / "events.parquet")
    found = mf.read_interactions(tmp_path / "events.parquet").to_frame()
    assert found.user.tolist() == frame.user.tolist()
    assert found.item.dtype == np.int64 and found.item.tolist() == list(range(120))
    assert found.value.tolist() == frame.value.tolist()
    assert found.time[0] == pd.Timestamp("2023-12-31 23:00")


def test_matrix_market_counts_from_zero(write):
    text = "%%MatrixMarket matrix coordinate real general\r% note\r3 3 2\r1 2 0.5\r3 1 4\r"
    assert rows(write(text, "events.mtx")) == [[0, 1, 0.5], [2, 0, 4]]


REAL_FILES = {
    "formats/book-crossing.csv": (99_998, ["276725", "034545104X", 0]),
    "formats/book-crossing-quoted.csv": (3_000, ["43842", "0739432540", 0]),
    "formats/filmtrust.txt": (35_497, ["1", "1", 2]),
    "gowalla/test.csv.gz": (217_242, ["0", "7580"]),
    "lastfm-2k/user_artists.dat": (92_834, ["2", "51", 13883]),
    "ml-100k/u.data": (100_000, ["196", "242", 3, 881250949]),
    "ml-1m/train.csv.gz": (899_942, ["1", "1193", 5]),
    "ml-latest-small/ratings.csv": (100_836, ["1", "1", 4, 964982703]),
    "movietweetings/ratings.dat": (100_000, ["1", "1074638", 7, 1365029107]),
    "ncf-ml-1m/train.csv.gz": (994_169, ["0", "0"]),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_public_data_sets(data_dir, name):
    frame = mf.read_interactions(data_dir / name).to_frame()
    user, item, *rest = next(frame.itertuples(index=False))
    assert (len(frame), [str(user), str(item), *rest]) == REAL_FILES[name]


def test_a_shop_with_missing_customers(data_dir):
    path = data_dir / "online-retail/sales.csv.gz"
    with pytest.raises(ValueError, match=r"line 624: the user id is empty.*skip_missing"):
        mf.read_interactions(path)
    with pytest.warns(UserWarning, match="135,080"):
        found = mf.read_interactions(path, skip_missing=True).to_frame()
    sales = pd.read_csv(path, dtype={"StockCode": str}).dropna(subset="CustomerID")
    assert found.user.dtype == np.int64
    expected = sales[["CustomerID", "StockCode", "Quantity", "InvoiceDate"]]
    assert np.array_equal(found.to_numpy(), expected.to_numpy())

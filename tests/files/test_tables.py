import csv

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import matfac as mf
from matfac.cli.options import Reading, with_reading
from matfac.files.spreadsheet import protect, restore
from matfac.files.tables import (
    check_table_path,
    read_id_list,
    read_table,
    read_text_column,
    write_table,
)

AT_RISK = [
    "007",
    "12345678901234567890",
    "=1+1",
    "+cmd",
    "-x",
    "@SUM(A1)",
    "1e5",
    "3-4",
    "SEPT2",
    " a",
]
HARMLESS = ["12", "-3", "alice", "'Til Tuesday", "NA", "85123A", 'a,"b";c', "José"]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.tsv.zst", "t.parquet"])
def test_ids_read_back_the_same(tmp_path, name):
    users = [*AT_RISK, *HARMLESS, "'007", "b "]
    frame = pd.DataFrame({"user": users, "item": 10**18 + np.arange(len(users)), "value": 0.1})
    write_table(iter([frame[:5], frame[5:5], frame[5:]]), tmp_path / name)
    pd.testing.assert_frame_equal(mf.read_interactions(tmp_path / name).to_frame(), frame)


def test_only_ids_that_a_spreadsheet_would_change_are_marked(tmp_path):
    write_table({"id": pa.array(AT_RISK + HARMLESS).dictionary_encode()}, tmp_path / "t.csv")
    cells = [cell for (cell,) in csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines())]
    assert cells == ["id", *(f"'{id_}" for id_ in AT_RISK), *HARMLESS]


@given(st.lists(st.text("01'=-\" \t\u00a0a.", min_size=1, max_size=4), min_size=30, max_size=30))
def test_restore_undoes_protect(ids):
    assert restore(protect(pa.array(ids, pa.large_string()))).to_pylist() == ids


def test_standard_output(capsys):
    write_table({"item": np.array(["007", "a"], object), "score": np.float32([0.1, -2])})
    assert capsys.readouterr().out == "item,score\n'007,0.1\na,-2\n"


def test_a_failure_midway_leaves_the_old_file(write, tmp_path):
    def tables():
        yield {"a": np.arange(3)}
        raise KeyboardInterrupt

    for name in ("t.csv", "t.parquet"):
        with pytest.raises(KeyboardInterrupt):
            write_table(tables(), write("old", name))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_bad_output_paths_are_found_early(tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        check_table_path(tmp_path / "top.xlsx")
    with pytest.raises(OSError, match="cannot write"):
        check_table_path(tmp_path / "absent/top.csv")


def test_a_table_of_features(write):
    frame = read_table(write("id;age;zip;job;x\n007;31;01234;NA;0,5\n7;;99999;cook;2\n"), index=0)
    assert frame.index.tolist() == ["007", "7"]
    assert frame.astype(object).fillna(-1).to_numpy().tolist() == [
        [31, "01234", -1, 0.5],
        [-1, "99999", "cook", 2],
    ]


def test_a_column_of_text(write):
    path = write('group,post\nspace,"Two lines,\nand ""quotes"""\ncars,NA\n')
    assert read_text_column(path) == ['Two lines,\nand "quotes"', "NA"]
    assert read_text_column(path, "GROUP") == ["space", "cars"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\ufeff007\r\n\r\n Toy Story \r\n", "ids.txt"),
        ("007\nToy Story\n", "ids.csv"),
        ("id\n'007\nToy Story\n", "ids.csv"),
        ("user,item\n1,007\n2,Toy Story\n", "ids.csv"),
    ],
)
def test_lists_of_ids(write, text, name):
    assert read_id_list(write(text, name)).tolist() == ["007", "Toy Story"]


def test_a_command_takes_the_reading_options(write):
    app = typer.Typer()

    @app.command()
    @with_reading
    def show(path: str, reading: Reading) -> None:
        print(reading.interactions(path)[0].to_frame().to_numpy().tolist())

    options = ["--sep", "tab", "--no-header", "--user", "1", "--item", "0", "--value", "none"]
    result = CliRunner().invoke(app, [str(write("1\t2\t3\n")), *options])
    assert result.stdout == "[[2, 1]]\n"
    assert "tab-separated, utf-8, no header; user=column 1, item=column 0" in result.stderr

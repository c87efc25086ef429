import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import matfac as mf
from matfac.recommenders.choice import kind_of_values


@pytest.fixture
def ratings(tmp_path):
    frame = mf.demo_ratings(300).to_frame().rename(columns={"value": "rating"})
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    return frame


def test_train_then_ask(cli, tmp_path, ratings):
    trained = cli("train", "ratings.csv", "-o", "m.matfac", "-k", 8, "--set", "reg_exponent=1")
    assert trained.stdout == "" and "a rating model, MF" in trained.stderr
    expected = mf.MF(8, reg_exponent=1).fit(ratings)

    predicted = pd.read_csv(io.StringIO(cli("predict", "m.matfac", "ratings.csv").stdout))
    assert predicted[["user", "item"]].equals(ratings[["user", "item"]])
    assert_allclose(predicted.prediction, expected.predict(ratings.user, ratings.item))
    cli("recommend", "m.matfac", "-o", "top.parquet")
    assert (
        pd.read_parquet(tmp_path / "top.parquet").item.tolist()
        == expected.recommend_batch().item.tolist()
    )
    facts = json.loads(cli("info", "m.matfac", "--json").stdout)
    assert (facts["model"], facts["events"], facts["rank"]) == ("MF", len(ratings), 8)


def test_events_without_values_get_an_implicit_model(cli, ratings):
    assert "ImplicitALS" in cli("train", "ratings.csv", "-o", "m", "--value", "none").stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["missing.csv", "-o", "m"], "missing.csv"),
        (["ratings.csv", "-o", "no/folder/m"], "cannot write"),
        (["ratings.csv", "-o", "ratings.csv"], "would replace"),
        (["ratings.csv", "-o", "m", "--model", "magic"], "choose from"),
        (["ratings.csv", "-o", "m", "--model", "bpr", "--solver", "als"], "no setting 'solver'"),
    ],
)
def test_bad_input_exits_2_before_reading(cli, tmp_path, ratings, arguments, cause):
    result = cli("train", *arguments, status=2)
    assert cause in result.stderr and "events from" not in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["ratings.csv"]


def test_values_in_doubt_ask_for_the_model(cli, tmp_path):
    (tmp_path / "log.csv").write_text(
        "user,item,value\n" + "".join(f"{n},{n},{1 + n // 8}\n" for n in range(10))
    )
    assert "--model" in cli("train", "log.csv", "-o", "m", status=2).stderr


@pytest.mark.parametrize(
    "values, header, kind",
    [
        ([1, 2, 3, 4, 4, 5], None, "ratings"),
        ([-9.5, 0.3, 2.2, 8.0], "value", "ratings"),
        ([1] * 99 + [500], "weight", "counts"),
        ([1, 2, 3, 4, 5], "Quantity", "counts"),
        ([1, 1, 1], None, "counts"),
        ([1] * 99 + [500], "rating", None),
        ([1] * 20 + [2] * 5 + [3], None, None),
        ([0, 1, 1, 0], None, None),
    ],
)
def test_ratings_are_told_from_counts(values, header, kind):
    assert kind_of_values(np.array(values, float), header) == kind


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_demo_shows_progress_on_a_terminal_and_beats_the_baseline():
    screen, terminal = os.openpty()
    command, env = [sys.executable, "-m", "matfac", "demo"], os.environ | {"TERM": "xterm"}
    shown = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, text=True, env=env, check=True
    )
    assert b"20/20" in os.read(screen, 1 << 16)
    errors = dict(
        line.split() for line in shown.stdout.splitlines() if line.startswith(("  MF", "  Base"))
    )
    assert float(errors["MF"]) < 0.8 * float(errors["Baseline"])


def test_help_imports_nothing_heavy():
    code = "import sys, matfac.cli.app; print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

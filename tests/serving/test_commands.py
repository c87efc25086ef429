import io
import json

import pandas as pd
import pytest

import matfac as mf
from matfac.cli.app import app
from matfac.cli.commands import recommend

RATINGS = pd.DataFrame(
    {
        "user": ["ann", "ann", "bob", "bob", "cy", "cy"],
        "item": ["tea", "jam", "tea", "milk", "salt", "tea"],
        "rating": [5, 1, 4, 3, 2, 5],
    }
)


@pytest.fixture
def model(tmp_path):
    fitted = mf.Baseline(reg=1).fit(RATINGS)
    fitted.save(tmp_path / "m.matfac")
    return fitted


def call(*arguments):
    app(list(map(str, arguments)), standalone_mode=False)


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_all_users_are_written_in_parts(model, tmp_path, monkeypatch):
    monkeypatch.setattr(recommend, "_ROWS_AT_ONCE", 4)
    call("recommend", tmp_path / "m.matfac", "-n", 2, "-o", tmp_path / "top.parquet")
    written = pd.read_parquet(tmp_path / "top.parquet")
    assert written.values.tolist() == model.recommend_batch(n=2).values.tolist()


def test_an_output_never_replaces_an_input(model, tmp_path):
    path, stock = tmp_path / "m.matfac", tmp_path / "stock.csv"
    stock.write_text("tea\n")
    with pytest.raises(ValueError, match="would replace"):
        call("recommend", path, "--allow", stock, "-o", stock)
    with pytest.raises(ValueError, match="would replace"):
        call("similar", path, "jam", "--block", stock, "-o", stock)
    assert stock.read_text() == "tea\n"


def test_chosen_users_with_filters(model, cli, tmp_path):
    (tmp_path / "stock.txt").write_text("salt\njam\n")
    arguments = "recommend", "m.matfac", "-u", "ann", "-u", "new", "--allow", "stock.txt"
    listed = table(cli(*arguments, "--unknown", "popular"))
    assert listed[["user", "item"]].values.tolist() == [
        ["ann", "salt"],
        ["new", "jam"],
        ["new", "salt"],
    ]
    refused = cli(*arguments, status=2)
    assert "'new' is not known" in refused.stderr and not refused.stdout


def test_similar(model, cli):
    assert table(cli("similar", "m.matfac", "jam", "-n", 1)).item.tolist() == ["tea"]
    assert table(cli("similar", "m.matfac", "--user", "ann")).user.tolist() == ["bob", "cy"]
    assert "name one item" in cli("similar", "m.matfac", status=2).stderr


def test_evaluate(model, cli, tmp_path):
    test = pd.DataFrame({"user": ["ann", "dee"], "item": ["milk", "tea"], "rating": [4, 2]})
    test.to_csv(tmp_path / "test.csv", index=False)
    result = cli("evaluate", "m.matfac", "test.csv", "--json", "--metrics", "mae,ndcg@2")
    assert json.loads(result.stdout) == mf.evaluate(model, test, ["mae", "ndcg@2"])
    printed = dict(map(str.split, cli("evaluate", "m.matfac", "test.csv").stdout.splitlines()))
    assert float(printed["rmse"]) == pytest.approx(mf.evaluate(model, test)["rmse"], rel=1e-4)

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import matfac as mf

SCRIPT = Path(__file__).parents[2] / "docs" / "examples" / "shop.py"


@pytest.fixture
def generated_sales(counts):
    users, items = counts.nonzero()
    days = np.random.default_rng(0).integers(200, size=len(users))
    return pd.DataFrame(
        {
            "CustomerID": np.where(days % 50, users, np.nan),
            "StockCode": [f"A{item}" for item in items],
            "Quantity": counts[users, items],
            "InvoiceDate": np.datetime64("2024-01-01") + days.astype("timedelta64[D]"),
        }
    ).sort_values("InvoiceDate")


@pytest.fixture
def real_sales(data_dir):
    return pd.read_csv(data_dir / "online-retail" / "sales.csv.gz", dtype=str)


@pytest.mark.filterwarnings("ignore:left out", "ignore:.*skipped")
@pytest.mark.parametrize("source", ["generated_sales", "real_sales"])
def test_the_shop_job(source, request, tmp_path, monkeypatch, capsys):
    sales = request.getfixturevalue(source)
    cut = len(sales) * 99 // 100
    monkeypatch.chdir(tmp_path)
    sales[:cut].to_csv("sales.csv", index=False)
    sales[cut:].to_csv("day.csv", index=False)
    in_stock = sales.StockCode.unique()[::2]
    Path("stock.txt").write_text("\n".join(in_stock))
    monkeypatch.setattr(sys, "argv", ["shop.py", "sales.csv", "stock.txt", "day.csv"])
    runpy.run_path(str(SCRIPT))
    lists = pd.read_parquet("top10.parquet")
    assert lists.item.isin(in_stock).all()
    assert lists.user.nunique() == sales.CustomerID[:cut].nunique()
    assert mf.load("shop.matfac").snapshot.history.events.size == sales.CustomerID.count()
    assert "ImplicitALS" in capsys.readouterr().out

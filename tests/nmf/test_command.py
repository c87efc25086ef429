import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from typer.testing import CliRunner

import matfac as mf
from matfac.cli.app import app


def factorize(*arguments):
    result = CliRunner().invoke(app, ["factorize", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def read(folder, name):
    return pd.read_csv(folder / f"{name}.csv", index_col=0)


def test_a_labelled_table_with_gaps(cli, planted, tmp_path):
    frame = pd.DataFrame(planted(30, 12, rank=2)[1]).add_prefix("sample").add_prefix("gene", axis=0)
    frame.mask(np.eye(30, 12, dtype=bool)).to_csv(tmp_path / "x.tsv", sep="\t")
    cli("factorize", "x.tsv", "-o", "out", "--loss", "kl", "--transpose", "--save", "m.matfac")
    rebuilt = read(tmp_path / "out", "H") @ read(tmp_path / "out", "W").T
    pd.testing.assert_frame_equal(rebuilt, frame, check_names=False, atol=0.02)
    assert mf.load(tmp_path / "m.matfac").beta_loss == "kullback-leibler"


@pytest.mark.parametrize(
    ("name", "write", "options"),
    [
        ("x.npy", np.save, ["--method", "svd"]),
        ("x.npy", np.save, ["--method", "ica"]),
        ("x.csv", lambda path, X: np.savetxt(path, X, delimiter=","), ["--method", "pca"]),
        ("x.npy", np.save, ["--method", "pca", "--set", "whiten=true"]),
        ("x.npz", lambda path, X: sp.save_npz(path, sp.csr_array(X)), ["--loss", "1.5"]),
        ("x.mtx", lambda path, X: scipy.io.mmwrite(path, sp.coo_array(X)), []),
    ],
)
def test_the_factors_rebuild_the_matrix(planted, tmp_path, name, write, options):
    X = planted(200, 12, rank=3)[1]
    write(tmp_path / name, X)
    factorize(tmp_path / name, "-k", 3, "-o", tmp_path, *options)
    rebuilt = read(tmp_path, "W").to_numpy() @ read(tmp_path, "H").to_numpy().T
    if {"pca", "ica"} & set(options):
        rebuilt += read(tmp_path, "mean")["mean"].to_numpy()
    np.testing.assert_allclose(rebuilt, X, atol=0.05)


def test_kmeans_writes_indicators_and_means(tmp_path):
    X = np.array([[0, 1], [5, 5], [0, 1.0]])
    np.save(tmp_path / "x.npy", X)
    factorize(tmp_path / "x.npy", "--method", "kmeans", "-o", tmp_path)
    np.testing.assert_array_equal(read(tmp_path, "W") @ read(tmp_path, "H").T, X)


def test_bad_input_is_named_and_the_input_is_never_overwritten(cli, tmp_path):
    (tmp_path / "W.csv").write_text("1,2\n3,-4\n")
    assert "row 1, column 1" in cli("factorize", "W.csv", "-o", "out", status=2).stderr
    with pytest.raises(ValueError, match="would replace"):
        factorize(tmp_path / "W.csv", "-o", tmp_path)
    with pytest.raises(ValueError, match="svd has no setting beta_loss"):
        factorize(tmp_path / "W.csv", "-o", tmp_path / "out", "--method", "svd", "--loss", "kl")

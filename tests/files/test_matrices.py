import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import matfac as mf

VALUES = np.array([[1.5, np.nan, 3], [4, 5, -6e-3]])
ROWS, COLUMNS = ["007", "008"], ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("1.5,,3\n4,5,-6e-3\n", None, None),
        ("  1.5  NA  3\r  4  5  -6e-3\r", None, None),
        ("Title,,\n,,\n1.5,,3\n4,5,-6e-3\n,,\n", None, None),
        ("a;b;c;\n1,5;;3;\n4;5;-0,006;\n", None, COLUMNS),
        ("007\t1.5\t\t3\n008\t4\t5\t-6e-3\n", ROWS, None),
        ("x,1.5,,3\n,,,\ny,4,5,-6e-3\n", ["x", "y"], None),
        (",a,b,c\n007,1.5,,3\n008,4,5,-6e-3\n", ROWS, COLUMNS),
        ("id,a,b,c\n1,1.5,,3\n2,4,5,-6e-3\n", ["1", "2"], COLUMNS),
        ("a\tb\tc\nx\t1.5\tNA\t3\ny\t4\t5\t-6e-3\n", ["x", "y"], COLUMNS),
        ("a,b,c,gene\n1.5,,3,x\n4,5,-6e-3,y\n", ["x", "y"], COLUMNS),
        (",0,1,2\n0,1.5,,3\n1,4,5,-6e-3\n", ["0", "1"], ["0", "1", "2"]),
        ("userId,3,8,9\n5,1.5,,3\n2,4,5,-6e-3\n", ["5", "2"], ["3", "8", "9"]),
        ("0,1,2\n1.5,,3\n4,5,-6e-3\n", None, ["0", "1", "2"]),
        ("land,2001,2002,2003\nx,1.5,,3\ny,4,5,-6e-3\n", ["x", "y"], ["2001", "2002", "2003"]),
    ],
)
def test_text_with_and_without_labels(write, text, rows, columns):
    values, *labels = mf.read_matrix(write(text))
    np.testing.assert_array_equal(values, VALUES)
    assert [None if side is None else side.tolist() for side in labels] == [rows, columns]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,2\n,\n3,4\n", [[1, 2], [np.nan, np.nan], [3, 4]]),
        (",2,3\n4,5,6\n7,8,9\n", [[np.nan, 2, 3], [4, 5, 6], [7, 8, 9]]),
        (",2,3\n4,5,6\n", [[np.nan, 2, 3], [4, 5, 6]]),
        ("0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        ("1\n2\n", [[1], [2]]),
        ("1 2", [[1, 2]]),
    ],
)
def test_rows_of_data_are_not_taken_for_labels(write, text, values):
    np.testing.assert_array_equal(mf.read_matrix(write(text)).values, values)


def test_many_batches(tmp_path, small_batches):
    frame = pd.DataFrame(np.random.default_rng(0).random((120, 30))).rename(index="r{}".format)
    frame = frame.rename(columns="c{}".format)
    frame.to_csv(tmp_path / "m.csv.gz")
    frame.to_parquet(tmp_path / "m.parquet")
    for name in ("m.csv.gz", "m.parquet"):
        values, rows, columns = mf.read_matrix(tmp_path / name)
        assert np.array_equal(values, frame)
        assert (rows.tolist(), columns.tolist()) == (list(frame.index), list(frame.columns))


def test_numpy_and_matrix_market(tmp_path):
    dense = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(tmp_path / "a.npy", dense)
    np.savez_compressed(tmp_path / "b.npz", X=dense)
    scipy.io.mmwrite(tmp_path / "c.mtx", dense)
    sp.save_npz(tmp_path / "d.npz", sp.csc_matrix(dense))
    scipy.io.mmwrite(tmp_path / "e.mtx", sp.coo_matrix(dense))
    found = [mf.read_matrix(path).values for path in sorted(tmp_path.iterdir())]
    assert found[0].dtype == np.float32
    assert all(np.array_equal(values, dense) for values in found[:3])
    assert all(np.array_equal(values.toarray(), dense) for values in found[3:])


def test_bad_numpy_files(tmp_path, write):
    np.save(tmp_path / "objects.npy", np.array([[{}]]), allow_pickle=True)
    np.save(tmp_path / "cube.npy", np.ones((2, 2, 2)))
    np.savez(tmp_path / "two.npz", a=np.eye(2), b=np.eye(2))
    arrays = {"data": [1.0], "indices": [9], "indptr": [0, 1], "shape": [1, 2]}
    np.savez(tmp_path / "malformed.npz", format="csr", **arrays)
    write((tmp_path / "cube.npy").read_bytes()[:-9], "cut.npy")
    write((tmp_path / "two.npz").read_bytes()[:-9], "cut.npz")
    write(b"", "empty.npy")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=path.name):
            mf.read_matrix(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,x\n4,5\n", "line 3: the cell in column b is 'x'"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2: expected 3 fields but found 2"),
        ("id,a\nx,1\nTotal,1\n", "the last row is called 'Total'"),
        ("%%MatrixMarket matrix array complex general\n1 1\n1 2\n", "complex"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2\n", "not sound"),
    ],
)
def test_bad_text(write, text, cause):
    with pytest.raises(ValueError, match=cause):
        mf.read_matrix(write(text))


def test_public_matrices(data_dir):
    for name in ("all-aml/ALL_AML_data.txt", "signals/foetal_ecg.dat"):
        assert np.array_equal(mf.read_matrix(data_dir / name).values, np.loadtxt(data_dir / name))
    real = [
        p for p in (data_dir / "formats/matrix-market").glob("*.mtx*") if "complex" not in p.name
    ]
    assert all(mf.read_matrix(p).values.ndim == 2 for p in real if "hermitian" not in p.name)

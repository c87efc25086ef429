import subprocess
import sys

import numpy as np
import pytest

import matfac as mf


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1,1,3\n", "2,1,4\n2,2,nan\n"], r"1\.csv.*line 3"),
        (["", ""], "empty"),
    ],
)
def test_bad_parts_are_named(rows, message, client, tmp_path):
    for number, text in enumerate(rows):
        (tmp_path / f"{number}.csv").write_text("user,item,rating\n" + text)
    with pytest.raises(ValueError, match=message):
        mf.MF().fit(tmp_path, client=client)


def test_reading_options_and_skipped_rows(client, tmp_path):
    for number in range(2):
        (tmp_path / f"{number}.csv").write_text(f"a;b;c\n{number};1;3,5\n;2;4\n5;2;1\n")
    source = mf.cluster.event_files(tmp_path, user="a", item="b", value="c", skip_missing=True)
    with pytest.warns(UserWarning, match="skipped for an empty field: 2"):
        model = mf.MF(2, max_iter=1).fit(source, client=client)
    assert model.user_ids_.tolist() == [0, 1, 5]
    assert model.offset_ == pytest.approx(8 / 3)


def test_bad_frames(client, events):
    import dask.dataframe as dd

    broken = events.assign(rating=events["rating"].mask(events.index == 15_002, np.inf))
    with pytest.raises(ValueError, match=r"partition 1: .* row 2 "):
        mf.MF().fit(dd.from_pandas(broken, npartitions=2), client=client)
    with pytest.raises(ValueError, match="ImplicitALS"):
        mf.MF().fit(dd.from_pandas(events[["user", "item"]], npartitions=2), client=client)


@pytest.mark.parametrize("model", [mf.MF(solver="gd"), mf.MF(solver="sgd"), mf.BPR()], ids=repr)
def test_other_solvers_refuse_a_cluster(model, client, parts):
    with pytest.raises(ValueError, match="on a cluster"):
        model.fit(parts, client=client)


def test_an_address_is_no_client(parts):
    with pytest.raises(ValueError, match="must be a Dask Client"):
        mf.MF().fit(parts, client="tcp://127.0.0.1:8786")


def test_workers_must_agree_on_their_build(client, parts, monkeypatch):
    def build_info(dask_worker):
        return {"version": "1", "machine": "x86_64", "isa": "v4" if dask_worker.name else "v3"}

    monkeypatch.setattr("matfac.cluster.machines.build_info", build_info)
    with pytest.raises(ValueError, match=r"v3; .* v4\).*MATFAC_ISA"):
        mf.MF().fit(parts, client=client)


def test_without_dask_the_error_says_what_to_install(parts, tmp_path):
    script = "import sys; sys.modules['dask'] = None; from matfac.cli.app import main; main()"
    command = [sys.executable, "-c", script, "train", parts, "-o", tmp_path / "m", "--workers", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and 'pip install "matfac[distributed]"' in result.stderr

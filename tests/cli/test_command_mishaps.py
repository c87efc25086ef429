"""What every command survives. They run in this process, which is much quicker."""

import io
import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import matfac as mf
from matfac.cli import app

# For each command: its arguments, with the files that it reads and writes in capitals.
COMMANDS = {
    "train": "train EVENTS -o OUT.matfac -k 2",
    "tune": "tune EVENTS -o OUT.matfac -k 2 --trials 1",
    "update": "update MODEL EVENTS -o OUT.matfac",
    "evaluate": "evaluate MODEL EVENTS --json",
    "predict": "predict MODEL EVENTS -o OUT.csv",
    "recommend": "recommend MODEL -o OUT.csv",
    "similar": "similar MODEL i0 -o OUT.csv",
    "factorize": "factorize MATRIX -o factors --save OUT.matfac",
    "topics": "topics TEXTS -k 2 -o OUT.csv",
    "info": "info MODEL",
}
INPUTS = ["EVENTS", "MODEL", "MATRIX", "TEXTS"]
RANDOM = np.random.default_rng(0)
USERS, ITEMS = np.nonzero(RANDOM.random((30, 20)) < 0.5)
EVENTS = pd.DataFrame({"user": USERS, "item": [f"i{item}" for item in ITEMS]})
EVENTS["rating"] = 1.0 + USERS % 3 + ITEMS % 3


def using(*words):
    return [name for name, line in COMMANDS.items() if any(word in line for word in words)]


def output_of(name):
    return Path(next(word for word in COMMANDS[name].split() if word.startswith("OUT")))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run a command line beside sound input files, and return its output and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    EVENTS.to_csv("EVENTS", index=False)
    mf.MF(2).fit(EVENTS).save("MODEL")
    np.savetxt("MATRIX", np.random.default_rng(0).random((9, 4)), delimiter=",")
    Path("TEXTS").write_text("apple pear\nwheel brake\npear plum\n")

    def call(line, status=0):
        monkeypatch.setattr(sys, "argv", ["matfac", *COMMANDS.get(line, line).split()])
        with pytest.raises(SystemExit) as exit:
            app.run()
        printed = capfd.readouterr()
        assert exit.value.code == status, printed.err
        assert not (status and printed.out)
        return printed

    return call


def test_every_command_that_takes_input_is_under_contract():
    names = {command.callback.__name__ for command in app.app.registered_commands}
    assert names - {"demo"} == set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")])
def test_a_missing_or_empty_input_is_named(run, name, damage):
    for word in set(COMMANDS[name].split()) & set(INPUTS):
        sound = Path(word).read_bytes()
        damage(Path(word))
        assert word in run(name, 2).err.splitlines()[-1]
        Path(word).write_bytes(sound)


@pytest.mark.parametrize("name", ["train", "tune", "update", "evaluate"])
@pytest.mark.parametrize("bad", ["nan", "inf", "five"])
def test_a_bad_value_is_refused_by_line(run, name, bad):
    with Path("EVENTS").open("a") as file:
        file.write(f"1,i1,{bad}\n")
    assert f"line {len(EVENTS) + 2}" in run(name, 2).err


@pytest.mark.parametrize("method", ["nmf", "svd", "pca", "ica", "kmeans"])
def test_factorize_refuses_what_it_cannot_fit(run, method):
    line = f"factorize m.npy -o factors --method {method}"
    for bad in [np.inf] if method == "nmf" else [np.inf, np.nan]:
        np.save("m.npy", np.where(np.eye(4, k=3), bad, 1))
        assert "row 0, column 3" in run(line, 2).err
    np.save("m.npy", np.eye(4))
    assert "error: " in run(f"{line} -k 1000000000", 2).err
    assert not any(Path("factors").iterdir())


@pytest.mark.parametrize("name", using("MODEL"))
def test_a_cut_model_is_refused(run, name):
    Path("MODEL").write_bytes(Path("MODEL").read_bytes()[:-9])
    assert "cut short" in run(name, 2).err


@pytest.mark.parametrize("name", sorted(set(using("MODEL")) - {"info"}))
def test_a_model_that_is_no_recommender_is_refused(run, name):
    mf.PCA(1).fit(np.eye(3)).save("MODEL")
    assert "not a recommender" in run(name, 2).err
    assert "PCA" in run("info").out


@pytest.mark.parametrize("name", using("OUT"))
def test_a_bad_output_is_refused_before_any_input_is_read(run, name):
    for word in INPUTS:
        Path(word).write_text("")
    assert "cannot write nowhere/OUT" in run(COMMANDS[name].replace("OUT", "nowhere/OUT"), 2).err


@pytest.mark.parametrize("name", ["predict", "recommend", "similar", "topics"])
def test_an_unknown_output_format_is_refused_before_any_input_is_read(run, name):
    for word in INPUTS:
        Path(word).write_text("")
    assert "must end in" in run(COMMANDS[name].replace("OUT.csv", "OUT.xlsx"), 2).err


@pytest.mark.parametrize("name", using("OUT"))
def test_an_output_never_replaces_an_input(run, name):
    line = COMMANDS[name].split()
    source = [word for word in line if word in INPUTS][-1]
    Path(source).rename(output_of(name))
    before = contents()
    run(COMMANDS[name].replace(source, str(output_of(name))), 2)
    assert contents() == before


@pytest.mark.parametrize("name", using("OUT"))
@pytest.mark.parametrize("failure, status", [(KeyboardInterrupt(), 130), (OSError(28, "full"), 2)])
def test_ctrl_c_or_a_full_disk_leaves_old_files_whole(run, monkeypatch, name, failure, status):
    def fail(_):
        raise failure

    output_of(name).write_text("last night's")
    before = contents()
    monkeypatch.setattr(os, "fsync", fail)
    run(name, status)
    assert contents() == before


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"info", "tune"}))
def test_another_thread_count_gives_the_same_results(run, name):
    def results(n_threads):
        printed = run(f"{COMMANDS[name]} --threads {n_threads}").out
        if Path("OUT.matfac").exists():  # its history_ holds timings
            model = mf.load("OUT.matfac")
            factors = model.components_ if name == "factorize" else model.user_factors_
            return factors.tobytes(), model.n_threads
        return printed, contents()

    assert results(1) == results(3)


@pytest.mark.parametrize("factor", [1e6, 1e-6])
def test_scaled_values_repeats_and_a_high_rank_train_as_usual(run, factor):
    def error(events):
        events.to_csv("EVENTS", index=False)
        run("train EVENTS -o MODEL -k 50")
        EVENTS.assign(rating=events.rating.to_numpy()[-len(EVENTS) :]).to_csv("EVENTS", index=False)
        return json.loads(run("evaluate").out)["rmse"]

    repeated = pd.concat([EVENTS.assign(rating=3.0), EVENTS])
    scaled = error(repeated.assign(rating=repeated.rating * factor))
    assert_allclose(scaled / factor, error(EVENTS), atol=0.01)


def test_unknown_ids(run):
    for line in ("recommend MODEL -u nobody", "similar MODEL nobody"):
        assert "'nobody' is not known" in run(line, 2).err
    assert len(run("recommend MODEL -u nobody --unknown popular").out.splitlines()) == 11
    Path("EVENTS").write_text("user,item,rating\nnobody,i0,3\n")
    for name in ("predict", "evaluate"):
        assert "none of these users" in run(name, 2).err


def test_lists_are_short_rather_than_padded(run):
    lists = pd.read_csv(io.StringIO(run("recommend MODEL -n 10000000000").out))
    assert len(lists) == 30 * 20 - len(EVENTS) and lists.merge(EVENTS).empty
    assert len(run("similar MODEL i0 -n 10000000000").out.splitlines()) == 20


@pytest.mark.parametrize(
    "setting",
    ["reg=[1]", "half_life=[1]", "biases=maybe", "solver=7", "tol=nan", "step=1j"],
)
def test_a_bad_setting_is_named(run, setting):
    name = setting.partition("=")[0]
    assert name in run(f"train EVENTS -o OUT --set {setting}", 2).err

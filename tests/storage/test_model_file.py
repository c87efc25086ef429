"""The model file returns what was saved, and refuses anything else with a ValueError."""

import datetime
import json
import pickle
import random
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy

import matfac as mf
from matfac.storage import container

both_ways = pytest.mark.parametrize("mmap", [False, True])


@pytest.fixture
def path(tmp_path):
    data = mf.Interactions.from_arrays(["a", "é", "a"], [7, 7, 8], [1, 2, 3], [5, 6, 7])
    mf.Popularity().fit(data).save(tmp_path / "m.matfac")
    return tmp_path / "m.matfac"


def rewrite(path, edit):
    """Change the metadata or arrays, and give the file a matching checksum."""
    with safetensors.safe_open(path, "numpy") as file:
        metadata, arrays = file.metadata(), safetensors.numpy.load_file(path)
    edit(metadata, arrays)
    metadata["checksum"] = container.checksum(metadata["document"], arrays)
    safetensors.numpy.save_file(arrays, path, metadata)


@both_ways
def test_every_kind_of_content_comes_back(tmp_path, mmap):
    content = {
        "plain": [None, True, 2**70, float("inf"), "é", (1, 2), datetime.timedelta(days=1)],
        "a.b": np.arange(3, dtype=np.uint8),
        "a": {"b": np.arange(6.0).reshape(2, 3).T},
        "odd": [np.float32(2), np.array(3), np.empty((2, 0)), np.array([True]), np.array([], "U1")],
        "text": [np.array(["", "007", "é"], object), np.array(["x"])],
        "times": np.array(["2024-01-02"], "M8[D]"),
        "records": np.rec.fromrecords([(1, 0.5)], names=["pass", "loss"]),
    }
    container.write(tmp_path / "f", "model", content | {"swapped": np.arange(2, dtype=">i4")})
    found = container.read(tmp_path / "f", "model", mmap)
    assert found.pop("swapped").tolist() == [0, 1]
    assert repr(found) == repr(content)
    assert found["a"]["b"].flags.aligned and found["a"]["b"].flags.writeable != mmap


@pytest.mark.parametrize("content", [print, {1: 2}, np.array([1j]), np.array([None])])
def test_what_the_format_cannot_hold_is_refused(tmp_path, content):
    with pytest.raises(ValueError, match="cannot be saved"):
        container.write(tmp_path / "f", "model", content)


def test_the_file_is_safetensors_and_the_same_every_time(path):
    first = path.read_bytes()
    mf.load(path).save(path)
    assert path.read_bytes() == first
    rewrite(path, lambda metadata, arrays: None)
    assert mf.load(path).recommend("é").items.tolist() == [8]


def test_saving_copies_no_array(tmp_path):
    factors = np.ones(2_000_000)
    tracemalloc.start()
    container.write(tmp_path / "f", "model", factors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < factors.nbytes / 10


def test_a_mapped_model_outlives_the_replacement_of_its_file(path):
    model = mf.load(path, mmap=True)
    container.write(path, "model", None)
    assert model.recommend("é").items.tolist() == [8]


@both_ways
def test_a_file_that_is_cut_or_extended(path, mmap):
    whole = path.read_bytes()
    for size in [*range(10), *range(10, len(whole), 7), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"m\.matfac .*cut short"):
            mf.load(path, mmap=mmap)
    path.write_bytes(whole + b"\0")
    with pytest.raises(ValueError, match="bytes after its end"):
        mf.load(path, mmap=mmap)


@both_ways
def test_a_flipped_bit_is_refused_unless_it_changes_nothing(path, mmap):
    whole, r = path.read_bytes(), random.Random(mmap)
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << r.randrange(8)]) + whole[at + 1 :])
        try:
            model = mf.load(path, mmap=mmap)
        except ValueError as error:
            assert "m.matfac" in str(error)
        else:
            model.save(path)
            assert path.read_bytes() == whole


@both_ways
@pytest.mark.parametrize(
    "content",
    [
        b"user,item\n1,2\n",
        pickle.dumps({}),
        safetensors.numpy.save({"a": np.ones(2)}),
        b"\xff" * 99,
    ],
)
def test_a_foreign_file(path, content, mmap):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is not a matfac model file"):
        mf.load(path, mmap=mmap)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": "2"}, "newer than this matfac reads"),
        ({"format": "matfac checkpoint"}, "not a matfac model file"),
        ({"document": json.dumps({"object": ["Future", {}]})}, "holds a Future.*upgrade"),
        ({"document": json.dumps({"object": ["os.system", {}]})}, "holds a os.system"),
        ({"document": "{}"}, "holds a tag"),
        ({"document": "[" * 100_000}, "is damaged"),
        ({"document": json.dumps({"timedelta": 1e99})}, "is damaged"),
    ],
)
def test_a_sound_file_with_other_content(path, change, cause):
    rewrite(path, lambda metadata, arrays: metadata.update(change))
    with pytest.raises(ValueError, match=cause):
        mf.load(path)


def test_arrays_that_disagree_never_reach_the_core(path):
    whole = path.read_bytes()
    saved = safetensors.numpy.load(whole)
    names = [name for name in saved if "snapshot_" in name and saved[name].dtype.kind == "i"]
    assert len(names) >= 4
    for name in names:
        path.write_bytes(whole)
        rewrite(path, lambda _, arrays, name=name: arrays.update({name: 1000 - arrays[name]}))
        with pytest.raises(ValueError, match="is damaged"):
            mf.load(path)

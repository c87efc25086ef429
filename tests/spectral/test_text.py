import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import matfac as mf
from bench.inputs import spectral as spectral_inputs
from tests.reference.spectral import ppmi

SEA, SKY = ["boat", "sail", "wave", "harbour", "café"], ["star", "moon", "orbit", "comet", "planet"]
RANDOM = np.random.default_rng(0)
DOCUMENTS = [" ".join(RANDOM.choice((SEA, SKY)[i % 2], 4)) for i in range(60)]


def test_lsa_is_the_svd_of_the_weighted_counts():
    model = mf.text.LSA(3).fit(DOCUMENTS)
    counts = np.array([[text.split().count(term) for term in model.terms_] for text in DOCUMENTS])
    weights = np.log1p(counts) * np.log(61 / (counts > 0).sum(axis=0))
    U, S, _ = np.linalg.svd(weights / np.linalg.norm(weights, axis=1, keepdims=True))
    assert_allclose(np.abs(model.transform(DOCUMENTS)), np.abs(U[:, :3] * S[:3]), atol=1e-4)
    assert_array_equal(model.transform(DOCUMENTS), model.document_vectors_)


@pytest.mark.parametrize("kind", ["LSA", "TopicNMF"])
def test_topics_search_and_similar_terms_survive_saving(kind, tmp_path):
    model = getattr(mf.text, kind)(2).fit(["other words", "here entirely"])
    model.search("words")
    model.fit(pd.Series(DOCUMENTS)).save(tmp_path / "model")
    for copy in (model, mf.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert sorted(map(sorted, copy.topics(5))) == [sorted(SEA), sorted(SKY)]
        positions, scores = copy.search("The COMET", n=100)
        assert sorted(positions[:30]) == list(range(1, 60, 2)) and len(positions) == 60
        assert (np.diff(scores) <= 0).all()
        assert {*copy.similar_terms("Boat", 4).terms} == {*SEA[1:]}
        assert len(copy.search("the unheard").positions) == 0
    assert clone(model).get_params() == model.get_params()


def test_small_collection_gets_fewer_topics():
    model = mf.text.LSA().fit(["red fox", "red fox", "", "blue whale"])
    assert model.document_vectors_.shape == (4, 2)
    assert model.search("whale", 1).positions.tolist() == [3]
    with pytest.raises(KeyError, match="'wolf' is not among"):
        model.similar_terms("wolf")


@pytest.mark.parametrize("kind", ["LSA", "WordEmbeddings"])
@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        ("one text", "not one str"),
        (pd.DataFrame({"text": DOCUMENTS}), "not one DataFrame"),
        ([], "no documents"),
        (["fine", None], "document 1 must be a string"),
        (["", "a"], "empty vocabulary|no two words"),
    ],
)
def test_bad_documents_leave_the_model_as_it_was(kind, documents, cause):
    model = getattr(mf.text, kind)(2).fit(DOCUMENTS)
    with pytest.raises(ValueError, match=cause):
        model.fit(documents)
    assert model.terms_.tolist() == sorted(SEA + SKY)


@pytest.mark.parametrize(("feedback", "floor"), [(0, 0.69), (5, 0.71)])
def test_search_quality_on_med(data_dir, feedback, floor):
    documents, queries, relevant = spectral_inputs.med()
    model = mf.text.LSA(100).fit(documents)
    rankings = [model.search(query, len(documents), feedback=feedback)[0] for query in queries]
    assert spectral_inputs.mean_average_precision(rankings, relevant) >= floor


@pytest.mark.parametrize("window", [1, 2, 100_000])  # the widest makes many tasks
def test_embeddings_factorize_the_reference_ppmi(window):
    documents = [*DOCUMENTS, "", "boat rare moon wave star boat"]
    model = mf.text.WordEmbeddings(window=window, power=1).fit(documents)
    expected = ppmi([text.split() for text in documents], sorted(SEA + SKY), window, 0.75)
    assert_allclose(model.vectors_ @ model.vectors_.T, expected @ expected.T, atol=1e-4)


def test_embeddings_find_neighbours_and_export(tmp_path):
    mf.text.WordEmbeddings(2).fit(DOCUMENTS).save(tmp_path / "model")
    model = mf.load(tmp_path / "model")
    assert {*model.most_similar("star", 4).terms} == {*SKY[1:]}
    assert model.similarity("boat", "sail") > 0.9 > model.similarity("boat", "moon")
    assert "Star" in model and "zzz" not in model
    model.save_word2vec(tmp_path / "vectors.txt")
    head, *lines = (tmp_path / "vectors.txt").read_text("utf-8").splitlines()
    assert head == "10 2" and len(lines) == 10
    for word, *numbers in map(str.split, lines):
        assert_array_equal(np.array(numbers, np.float32), model[word])


@pytest.mark.parametrize(
    ("source", "method"), [("posts", "nmf"), ("posts.txt", "lsa"), ("posts.csv", "plsa")]
)
def test_topics_command(cli, tmp_path, source, method):
    (tmp_path / "posts").mkdir()
    for number, text in enumerate(DOCUMENTS):
        (tmp_path / "posts" / f"{number}.txt").write_text(text, "utf-8")
    (tmp_path / "posts.txt").write_text("\n\n".join(DOCUMENTS), "utf-16")
    pd.DataFrame({"id": range(60), "body": DOCUMENTS}).to_csv(tmp_path / "posts.csv", index=False)
    outputs = "--documents", "weights.csv", "--save", "model"
    printed = cli("topics", source, "--method", method, "-k", 2, "-n", 5, *outputs).stdout
    listed = pd.read_csv(io.StringIO(printed)).terms.str.split()
    assert sorted(map(sorted, listed)) == [sorted(SEA), sorted(SKY)]
    weights = pd.read_csv(tmp_path / "weights.csv", index_col="document")
    assert_allclose(weights, mf.load(tmp_path / "model").document_vectors_, atol=1e-6)


def test_topics_command_refuses_bad_paths(cli, tmp_path):
    assert "no file" in cli("topics", "absent.txt", status=2).stderr
    (tmp_path / "posts.csv").write_text("text\nboat sail\n")
    assert "would replace" in cli("topics", "posts.csv", "-o", "posts.csv", status=2).stderr


def test_undecodable_document_is_located(tmp_path):
    (tmp_path / "posts.txt").write_bytes(b"boat\ncaf\xe9\n")
    with pytest.raises(ValueError, match="line 2: this is not utf-8"):
        mf.text.read_documents(tmp_path / "posts.txt", encoding="utf-8")

def test_parts_of_faces(run, data_dir):
    figures = run("parts_of_faces.py", data_dir)
    assert figures["share of pixels that a part leaves out"] > 0.2
    errors = [figures[f"RMSE of the {name} on hidden pixels"] for name in ("parts", "mean face")]
    assert errors[0] < 0.65 * errors[1]


def test_newsgroup_topics(run, data_dir):
    figures = run("newsgroup_topics.py", data_dir)
    assert figures["NMF against the groups"] > 0.6 and figures["pLSA against the groups"] > 0.6


def test_leukaemia_metagenes(run, data_dir):
    figures = run("leukaemia_metagenes.py", data_dir)
    for share in ("0%", "10%"):
        assert figures[f"samples right with {share} hidden, median of ten seeds"] >= 37
    assert figures["cophenetic correlation at rank 3"] > 0.9

"""A model from a cluster keeps no events, and never pretends to."""

import numpy as np
import pandas as pd
import pytest

import matfac as mf


@pytest.fixture(scope="module", params=["MF", "ImplicitALS"])
def models(request, client, events, parts):
    kind = getattr(mf, request.param)
    return kind(8, max_iter=1).fit(parts, client=client), kind(8, max_iter=1).fit(events)


def test_calls_that_need_events_refuse(models, events):
    model, (user, item) = models[0], events.iloc[0, :2]
    calls = [
        lambda: model.recommend(user),
        lambda: model.recommend_batch(),
        lambda: model.explain(user, item),
        lambda: model.update(events[:5]),
        lambda: mf.evaluate(model, events, ["ndcg@10"]),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"keeps no events.*attach_history"):
            call()


def test_other_calls_survive_saving(models, events, tmp_path):
    models[0].save(tmp_path / "m.matfac")
    loaded, (user, item) = mf.load(tmp_path / "m.matfac"), events.iloc[0, :2]
    calls = [
        lambda model: model.predict(events["user"], events["item"]),
        lambda model: model.recommend(user, exclude_seen=False),
        lambda model: model.recommend("stranger", unknown="popular"),
        lambda model: model.recommend_for([item], [4.0]),
        lambda model: model.similar_items(item),
    ]
    for call in calls:
        np.testing.assert_equal(call(loaded), call(models[1]))


def test_attached_history_makes_the_local_model(models, events):
    attached = mf.cluster.attach_history(models[0], events)
    pd.testing.assert_frame_equal(attached.recommend_batch(), models[1].recommend_batch())
    with pytest.raises(ValueError, match="differ in their ids, counts"):
        mf.cluster.attach_history(models[0], events[:20_000])


def test_lists_from_the_workers(models, client, events, parts, tmp_path):
    (tmp_path / "top").mkdir()
    (tmp_path / "top" / "top-00099.parquet").write_text("an earlier result")
    block = (["i3"], {int(events["user"][0]): ["i4", "i5"]})
    paths = mf.cluster.write_recommendations(
        models[0], parts, tmp_path / "top", client, 7, block=block
    )
    assert len(paths) > 1 and sorted(tmp_path.rglob("*")) == [tmp_path / "top", *paths]
    lists = pd.read_parquet(tmp_path / "top").sort_values(["user", "rank"], ignore_index=True)
    pd.testing.assert_frame_equal(lists, models[1].recommend_batch(n=7, block=block))


def test_lists_leave_out_later_events_and_refuse_missing_ones(client, events, tmp_path):
    model, user = mf.MF(4, max_iter=1).fit(events), events["user"][0]
    best = model.recommend(user, 2).items
    later = pd.DataFrame({"user": [user, user, 10**9], "item": [best[0], "new", best[0]]})
    seen = pd.concat([events[["user", "item"]], later])
    mf.cluster.write_recommendations(model, seen, tmp_path / "top", client, 1)
    with pytest.raises(ValueError, match="would be recommended to them again"):
        mf.cluster.write_recommendations(model, events[:20_000], tmp_path / "top", client)
    lists = pd.read_parquet(tmp_path / "top").set_index("user")
    assert lists["item"][user] == best[1] and len(lists) == len(model.user_ids_)
    assert [path.name for path in tmp_path.iterdir()] == ["top"]


def test_lists_replace_no_other_folder(client, events, parts):
    with pytest.raises(ValueError, match="is not a folder of lists"):
        mf.cluster.write_recommendations(mf.MF(2, max_iter=1).fit(events), parts, parts, client)
    assert len(list(parts.iterdir())) == 3

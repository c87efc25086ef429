"""A cluster gives the model of one machine, bit for bit."""

import pytest
import scipy.sparse

import matfac as mf

MODELS = [
    mf.MF(20, max_iter=12, n_bands=4),
    mf.MF(4, max_iter=2, n_bands=16, penalty="l1", reg=0.01, loss="absolute", random_state=3),
    mf.MF(4, max_iter=3, n_bands=2, step="bold", loss="kl"),
    mf.MF(4, max_iter=3, n_bands=2, learning_rate=8.0),
    mf.MF(16, solver="als", max_iter=2, n_bands=2),
    mf.MF(5, solver="als", max_iter=2, reg=1.0, row_solver="cholesky"),
    mf.ImplicitALS(max_iter=2),
    mf.ImplicitALS(8, max_iter=2, half_life="10d", confidence="linear"),
]


def fit(model, *arguments, **options):
    return type(model)(**model.get_params()).fit(*arguments, **options)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_parts_give_the_local_model(model, client, events, parts, assert_same):
    assert_same(fit(model, parts, client=client), fit(model, events))


def test_first_steps_are_tried_on_part_of_a_pass(client, events, assert_same, monkeypatch):
    monkeypatch.setattr("matfac.solvers.sgd.solver._TRIAL_RATINGS", 2000)
    model = mf.MF(4, max_iter=1, n_bands=32, step="bold")
    assert_same(fit(model, events, client=client), fit(model, events))


@pytest.mark.parametrize(
    "model",
    [
        mf.MF(16, reg=0.0, step="constant", learning_rate=0.3, n_bands=2),
        mf.ImplicitALS(8, max_iter=3),
    ],
    ids=repr,
)
def test_validation_keeps_the_same_pass(model, client, events, assert_same):
    train, held_out = events[:25_000], events[25_000:]
    expected = fit(model, train, held_out)
    assert_same(fit(model, train, held_out, client=client), expected)
    assert len(expected.history_) < 20


def test_dask_frame_with_returns(client, events, assert_same):
    import dask.dataframe as dd

    events = events.assign(rating=events["rating"] - 2.5)
    frame, model = dd.from_pandas(events, npartitions=3), mf.ImplicitALS(8, max_iter=2)
    with pytest.warns(UserWarning, match="left out") as local:
        expected = fit(model, events, events[::7].assign(user=events["user"][::7] + 7))
    with pytest.warns(UserWarning, match=str(local[0].message)):
        remote = fit(model, frame, events[::7].assign(user=events["user"][::7] + 7), client=client)
    assert_same(remote, expected)


def test_ids_are_numbered_across_parts(client, tmp_path, assert_same):
    """Only the last part shows that the ids are text, in which 7, 007 and 7.0 all differ."""
    rows = ["7,1,1\n10,2,2\n9,1,5\n", "7.0,2,3\n10.0,1,4\n", "007,1,2\n7,2,5\n7,1,4\n"]
    for number, text in enumerate(rows):
        (tmp_path / f"{number}.csv").write_text("user,item,rating\n" + text)
    model = mf.MF(2, max_iter=2)
    remote = fit(model, str(tmp_path / "*.csv"), client=client)
    assert_same(remote, fit(model, mf.read_interactions(tmp_path)))
    assert remote.user_ids_.tolist() == ["007", "10", "10.0", "7", "7.0", "9"]


@pytest.mark.parametrize("model", [mf.MF(3, max_iter=2), mf.ImplicitALS(3, max_iter=2)], ids=repr)
def test_more_shards_than_events(model, client, assert_same):
    matrix = scipy.sparse.coo_array(([2.0, 4.0], ([0, 3], [1, 1])), shape=(5, 2))
    assert_same(fit(model, matrix, client=client), fit(model, matrix))


def test_copies_that_dask_makes_are_never_used(client, events, assert_same):
    """The rows move in place, so a replica is out of date after the next round."""
    from distributed import Client

    def keep_only_stale_copies(record):
        if record["iteration"] == 1:
            copies.update(driver.run(read, [k for k in driver.futures if k.startswith("Turn")]))
        if record["iteration"] == 2:
            for worker, stale in copies.items():
                driver.run(write, stale, workers=[worker])

    def read(keys, dask_worker):
        return {key: dask_worker.data[key] for key in keys if key in dask_worker.data}

    def write(values, dask_worker):
        dask_worker.data.update(values)

    copies, model = {}, mf.MF(4, max_iter=3, tol=0, n_bands=2)
    with Client(client.scheduler.address, set_as_default=False, direct_to_workers=False) as driver:
        remote = fit(model, events, client=driver, callback=keep_only_stale_copies)
    assert sum(map(len, copies.values())) == 2
    assert_same(remote, fit(model, events))

import time


def demo() -> None:
    """Train on made-up film ratings, and show the error and some recommendations."""
    import matfac as mf

    data = mf.demo_ratings()
    train, test = mf.split(data, test_size=0.2)
    print(f"{len(data):,} made-up ratings by {data.n_users:,} users of {data.n_items:,} films")
    start = time.perf_counter()
    model = mf.MF().fit(train)
    print(f"Trained in {time.perf_counter() - start:.2f} s.\n\nRMSE on held-out ratings, in stars:")
    for name, fitted in [("MF", model), ("Baseline", mf.Baseline().fit(train))]:
        print(f"  {name:<9} {mf.evaluate(fitted, test, ['rmse'])['rmse']:.3f}")
    favourites = train.to_frame().sort_values("value", ascending=False, kind="stable")
    for user in (1, 2, 3):
        print(f"\nUser {user} liked")
        for rating in favourites[favourites["user"] == user].head(3).itertuples():
            print(f"  {rating.value:.1f}  {rating.item}")
        print("and should try")
        titles = model.recommend(user, n=3).items
        for title, stars in zip(titles, model.predict(user, titles), strict=True):
            print(f"  {stars:.1f}  {title}")

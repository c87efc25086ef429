"""Every estimator, serving call and command, with one thing varied at a time around a centre."""

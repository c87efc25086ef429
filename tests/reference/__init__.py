"""Pure-NumPy solvers written from the equations: oracles for tests, baselines for benchmarks."""

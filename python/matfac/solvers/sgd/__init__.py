"""The stratified SGD engine: the grid, its schedule, and the solvers that run on it."""

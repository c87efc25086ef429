"""Benchmarks of matfac beside its peers. Run `python -m bench --help`."""

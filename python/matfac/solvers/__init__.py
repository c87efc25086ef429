"""Training methods. Each runs one pass at a time, for the loop in `matfac.training`."""

"""The Gibbs sampler behind BayesianMF and RLFM. docs/bayesian.md gives the model."""

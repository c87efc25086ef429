"""Maximum-margin matrix factorization on the stratified SGD engine."""

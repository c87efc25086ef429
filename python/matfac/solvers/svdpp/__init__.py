"""SVD++ on the stratified SGD engine."""

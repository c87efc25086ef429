"""k-means as X ≈ Z·M, where each row of Z holds a single 1."""

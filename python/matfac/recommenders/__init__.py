"""Models of partly observed matrices: ratings, clicks and purchases."""

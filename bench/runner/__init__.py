"""What `python -m bench` does around the cases: installing, choosing, reporting and drawing."""

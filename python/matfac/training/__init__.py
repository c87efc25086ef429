"""The one loop that runs the passes of every solver."""

"""Events with raw ids, and their sorted form."""

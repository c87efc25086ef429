"""Each module holds the cases of one area, marked with `@case`."""

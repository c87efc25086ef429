"""The command line. Commands only call the library."""

"""What every model runs on: the native core, threads, memory, arrays and checks."""

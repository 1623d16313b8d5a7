"""One module per DVC stage, each with a `run` function."""

"""The `toedac` command: one module for each group of commands. What they print is in `output`."""

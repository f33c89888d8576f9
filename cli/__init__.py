"""The `toedac` command: one module for each group of commands, and rendering."""

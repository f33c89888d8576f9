"""The six phases, one module each."""

"""The engine's share of `exec`."""

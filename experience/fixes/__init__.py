"""Gathering the ways to recover from a failure, and the one ranking of them."""

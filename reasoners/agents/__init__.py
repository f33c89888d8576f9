"""Drivers for coding agents."""

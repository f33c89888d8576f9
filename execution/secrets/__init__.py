"""Knowing secrets by their declaration, their variable or their look, and masking them."""

"""Why one run went otherwise than another."""

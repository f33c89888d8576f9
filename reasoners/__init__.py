"""What thinks and what codes: models, the remote Decide endpoint, and coding agents."""

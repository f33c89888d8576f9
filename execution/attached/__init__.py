"""A command that runs in its owner's own session, as if nothing stood between them."""

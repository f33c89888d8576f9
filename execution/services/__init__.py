"""What the machine shows of a service: who answers for it, and what was edited under it."""

"""What the experience base says in numbers."""

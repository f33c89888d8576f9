"""What an outside agent sends, and what it is told."""

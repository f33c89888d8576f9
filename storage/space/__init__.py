"""What takes the database's space, and getting it back."""

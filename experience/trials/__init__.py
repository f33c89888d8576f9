"""What trials have measured, and what that says about a failure."""

"""Groups of the methods of `Client`, and what they share."""

"""JSON Lines, and a JSON array of objects."""

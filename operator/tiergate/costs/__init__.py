"""What agents cost, and what other models would save."""

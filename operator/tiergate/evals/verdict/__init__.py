"""The pass rules and their statistics."""

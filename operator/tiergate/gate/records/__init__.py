"""Writes and reads an agent's records."""

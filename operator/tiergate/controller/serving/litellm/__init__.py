"""Keeps LiteLLM's model list current."""

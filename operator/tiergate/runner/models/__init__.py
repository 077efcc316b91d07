"""Asking a model, or a team's own agent."""

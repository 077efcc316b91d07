"""Launching eval Jobs, and observing them."""

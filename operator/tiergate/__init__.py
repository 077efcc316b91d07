"""Holds a model downgrade until an eval passes."""

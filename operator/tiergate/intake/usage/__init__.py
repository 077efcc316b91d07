"""Reads how much traffic each agent has."""

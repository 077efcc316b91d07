"""Watches production after a gated change: asks Prometheus, and says what it finds."""

"""tiergate's objects as a cluster holds them, for the controller and the CLI."""

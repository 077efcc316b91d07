"""What the operator and the runner hand each other."""

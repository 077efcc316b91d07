"""Resolving an EvalSet and its files, and checking that it can run."""

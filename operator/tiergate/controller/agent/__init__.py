"""The reconciler of one agent."""

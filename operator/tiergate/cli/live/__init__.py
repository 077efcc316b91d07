"""Reading a cluster, and forecasting what the operator would do in it."""

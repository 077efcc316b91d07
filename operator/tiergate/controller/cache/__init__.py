"""What the operator keeps in memory of the cluster."""

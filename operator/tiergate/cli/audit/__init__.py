"""Records and evidence that have left the cluster: writing, reading and verifying them."""

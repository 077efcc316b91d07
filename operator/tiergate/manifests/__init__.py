"""Reading resources from files."""

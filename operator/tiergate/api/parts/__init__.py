"""Parts of the resources."""

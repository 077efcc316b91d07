"""One class per check type."""

"""The view of a judged run, and its renderings."""

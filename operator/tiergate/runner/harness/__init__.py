"""Running an outside eval tool."""

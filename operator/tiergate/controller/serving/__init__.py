"""The writes that get a published model into use."""

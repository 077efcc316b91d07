"""The model list for LiteLLM."""

"""Getting the published model into use: rollouts and LiteLLM aliases. It does no I/O."""

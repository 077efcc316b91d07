"""Monthly traffic for each agent, and what it costs on a model."""

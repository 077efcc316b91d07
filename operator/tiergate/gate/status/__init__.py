"""What an agent's status and Events say."""

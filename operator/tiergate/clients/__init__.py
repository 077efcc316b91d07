"""Clients of the services that tiergate asks, other than Kubernetes and the models."""

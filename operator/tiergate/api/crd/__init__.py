"""Builds the CustomResourceDefinitions from the models."""

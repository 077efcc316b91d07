"""The rules of a TierTrial."""

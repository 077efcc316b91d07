"""Requests to endpoints: transport, retries and pacing."""

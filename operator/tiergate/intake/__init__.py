"""Turning other tools' eval files, and logs of production traffic, into cases."""

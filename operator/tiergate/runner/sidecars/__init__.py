"""Where programs that are not tiergate's run: a container beside the runner or, on request, this machine."""

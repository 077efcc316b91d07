"""Worker processes for all work on what teams and models wrote, so that none of it can stall the operator."""

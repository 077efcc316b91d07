"""What a model is asked, and how its answers become a verdict. It does no I/O and knows no agent."""

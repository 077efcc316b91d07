"""`make error-rates`: how often each pass rule errs and what it costs, for docs/rules.md."""

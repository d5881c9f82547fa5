"""Standard experiments on gradient methods, run with the `stampede` command."""

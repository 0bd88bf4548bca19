"""Makes typed bindings from C headers. `step` is the entry point."""

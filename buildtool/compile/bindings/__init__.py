"""Typed bindings from C headers. `step` is the entry."""

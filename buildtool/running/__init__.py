"""Runs a platform's programs on this machine, for the tests and for builds that need to."""

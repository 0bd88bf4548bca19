"""The generate stage, which makes stubs. Its entry point is `stage.generate`."""

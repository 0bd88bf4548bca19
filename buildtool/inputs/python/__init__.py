"""What an extension module is built against: CPython's headers, and the build requirements."""

"""Support for extension modules: Python's headers, Cython, and a stand-in interpreter."""

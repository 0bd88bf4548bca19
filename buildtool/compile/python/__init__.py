"""What compiling an extension module adds: Python's headers, Cython, and a stand-in interpreter."""

"""Builds CUDA projects on a machine that has no CUDA toolkit installed.

It assembles a toolkit from pinned headers, with stubs in place of the libraries, and compiles
device code with nvcc or clang.
"""

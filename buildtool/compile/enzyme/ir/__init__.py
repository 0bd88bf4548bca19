"""Reads and rewrites LLVM IR through LLVM's own C API, before and after Enzyme runs.

All of this runs in a process of its own, which `main` starts, so that a crash in LLVM ends only
that process. It imports nothing of buildtool from outside this package.
"""

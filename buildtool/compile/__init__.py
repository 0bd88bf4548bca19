"""The compile stage, whose entry point is `stage.compile_plan`.

This module imports nothing, because the programs in `systems/shims` start once for each source file
and would pay for every import.
"""

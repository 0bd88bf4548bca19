"""Reverse-mode differentiation of StableHLO, on the MLIR bindings of jaxlib.

`program` runs the steps. `reading` parses the module, `activity` finds the values that need a
gradient, and `rewrites` replaces operations by simpler ones. `backward` then walks the program from
its end. It gives each run of ordinary operations to `enzyme`, each operation that Enzyme gets wrong
to `rules`, and loops and branches to `control_flow`.
"""

"""Compiles a source that asks Enzyme for derivatives into an object file.

zig's clang turns the source into LLVM IR with the target's own headers and ABI, Enzyme adds the
derivatives, and zig's clang makes machine code or PTX. The entry point is `step.run_steps`. See
docs/enzyme.md.
"""

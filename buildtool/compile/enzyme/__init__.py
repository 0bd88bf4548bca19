"""The Enzyme step: source that asks for derivatives goes in, and an object comes out.

zig's clang turns the source into LLVM IR with the target's own headers and ABI, Enzyme adds the
derivatives, and zig's clang makes machine code or PTX. `step` starts it. See docs/enzyme.md.
"""

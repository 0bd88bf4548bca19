"""Reads and rewrites LLVM IR through LLVM's own C API, before and after Enzyme runs.

The passes run in a separate process, whose entry point is `main.main`, so that a crash in LLVM ends
only that process. The package imports nothing from the rest of buildtool.

Its modules use these terms:

- A *number* is a floating-point value, as opposed to an integer or a pointer.
- A value is *active* if a derivative passes through it. Enzyme decides which values are.
- A *request* is a call that asks for a derivative, such as `__enzyme_autodiff`.
- A *rule* is code that Enzyme uses as a function's derivative, instead of differentiating its body.
  The built-in rules are in `../rules`, and a source registers its own in *tables*.
- A *mark* is a numbered call that is placed beside doubtful code. It leaves a trace in Enzyme's
  output only if the value that it watches is active, and only then is the problem reported.
- *Hidden* code is moved to a second module while Enzyme runs, and is linked back in afterwards.
"""

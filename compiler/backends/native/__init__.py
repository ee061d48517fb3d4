"""The native back end: a training step, traced from Keras and compiled to machine code with LLVM."""

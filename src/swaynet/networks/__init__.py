"""Plain `nn.Module`s, one per file, and the compiled kernels that they use."""

"""Compiled loops. Each module is built from the folder of its name in kernels/."""

"""Compiles rules that are written in Python, once, for the CPU and for CUDA."""

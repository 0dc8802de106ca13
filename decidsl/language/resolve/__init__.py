"""Binds the names of a syntax tree and checks its kinds. It loads no data, and computes no number."""

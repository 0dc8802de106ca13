"""Writes proofs, and holds them against a spec or a saved rule."""

"""Strategies in use: saved, applied to rows, written as SQL, and scored."""

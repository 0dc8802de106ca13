"""Strategies in use: saved, applied to rows, and audited."""

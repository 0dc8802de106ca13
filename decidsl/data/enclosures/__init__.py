"""Proven bounds on functions of continuous axes."""

"""A module for each uncertainty set."""

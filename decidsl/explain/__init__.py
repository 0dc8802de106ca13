"""From an answer to its reasons, as data."""

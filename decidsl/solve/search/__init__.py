"""The best partition, for a strategy space that has no way of its own to find it."""

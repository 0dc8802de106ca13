"""The uncertainty sets, from which nature picks the worst case."""

"""Branch and bound on hundreds of nodes at a time, where points choose alone and rows are few."""

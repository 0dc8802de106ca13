"""`continuous` observations: picks the edges, and bounds every other choice of them."""

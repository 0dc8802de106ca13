"""The best of all rules made of a few cuts, in exact integers. The proof is that the checker scans too."""

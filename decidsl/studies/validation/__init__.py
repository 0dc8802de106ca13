"""How the rules that a spec gives do on cases that they were not fitted to."""

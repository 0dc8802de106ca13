"""Many solves of one spec: sweeps and validation."""

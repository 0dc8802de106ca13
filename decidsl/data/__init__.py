"""From files and frames to exact tables."""

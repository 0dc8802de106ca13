"""The public objects. They are thin: the pipeline does the work."""

"""Pictures, with matplotlib. Importing a module here loads it, which takes a moment."""

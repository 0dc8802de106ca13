"""A checked tree and its tables to a Task."""

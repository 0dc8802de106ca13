"""The exact task and its answer: the records that all phases share."""

"""Every sentence of an answer, made from the records of the phases before."""

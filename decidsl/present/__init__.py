"""From the records of the phases before to sentences, tables, JSON, plots and the report."""

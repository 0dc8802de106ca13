"""The command line, the language server and the notebook extension."""

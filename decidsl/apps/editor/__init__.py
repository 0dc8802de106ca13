"""The language server. Only `server.py` and `positions.py` know the protocol; the rest work in spans."""

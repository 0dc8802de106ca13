"""Checks a decidsl certificate in exact arithmetic: `python checker CERTIFICATE`.

This folder stands alone, and needs only Python 3.11. Start at `kernel.py`. A module in `spaces/` or `sets/`
is loaded only for a certificate that uses it, so a reviewer need read only those that the verdict names.
"""

"""`python -m decidsl` is the command `decidsl`."""

from decidsl.cli import main

main()

"""`python -m decidsl` is the command `decidsl`."""

from decidsl.apps.cli import main

main()

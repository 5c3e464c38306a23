"""`python -m taskp`."""

from taskp.cli.main import main

main()

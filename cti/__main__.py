"""`python -m cti`."""

from cti.cli.main import main

main()

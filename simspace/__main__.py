"""`python -m simspace` is the `simspace` command."""

import sys

from simspace.cli.app import main

if __name__ == "__main__":
    sys.exit(main())

"""`python -m swaynet`."""

import sys

from swaynet.cli import main

if __name__ == "__main__":
    sys.exit(main())

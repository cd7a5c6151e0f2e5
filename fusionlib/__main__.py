"""`python -m fusionlib` is the `fusionlib` command."""

import sys

from fusionlib.cli import main

if __name__ == "__main__":
    sys.exit(main())

"""Fits and stores the built-in models, as `valuer train` does, and takes the same arguments."""

import sys

from valuer_cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

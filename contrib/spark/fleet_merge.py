"""Merges a fleet's profiles with pgokit. Give this file to spark-submit."""

import sys

from pgokit_spark.main import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Find the nearest vectors: spark-submit jobs/neighbors.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("neighbors")

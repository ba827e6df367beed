"""Spread the labels: spark-submit jobs/adsorb.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("adsorb")

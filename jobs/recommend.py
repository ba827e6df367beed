"""Recommend items: spark-submit jobs/recommend.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("recommend")

"""Rank likely friends: spark-submit jobs/friends.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("friends")

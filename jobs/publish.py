"""Check the results and publish them: spark-submit jobs/publish.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("publish")

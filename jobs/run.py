"""Run a whole pipeline: spark-submit jobs/run.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("run")

"""Score the vectors: spark-submit jobs/evaluate.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("evaluate")

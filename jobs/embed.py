"""Make the vectors: spark-submit jobs/embed.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("embed")

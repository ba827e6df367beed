"""Read and check the inputs: spark-submit jobs/read.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("read")

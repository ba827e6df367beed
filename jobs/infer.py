"""Make vectors for new vertices: spark-submit jobs/infer.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("infer")

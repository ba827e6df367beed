"""Build the graph: spark-submit jobs/graph.py CONFIG [--date DATE]"""

from amble.cli.job import main

if __name__ == "__main__":
    main("graph")

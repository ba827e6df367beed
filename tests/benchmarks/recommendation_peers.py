"""Other recommenders, from a CSV of (user, item) numbers to top-20 lists as files.

`python recommendation_peers.py PEER TRAIN OUT`. `mllib` needs pyspark; the others, `implicit`.
"""

import sys
from pathlib import Path

K = 20


def mllib(train, out):
    """Its lists hold seen items, so ask for enough to drop those and still have K for most."""
    from pyspark.ml.recommendation import ALS
    from pyspark.sql import SparkSession, Window
    from pyspark.sql import functions as F

    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.memory", "6g")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "8")
        .getOrCreate()
    )
    seen = spark.read.csv(train, "user int, item int", header=True).cache()
    als = ALS(rank=64, maxIter=10, implicitPrefs=True, alpha=20.0, regParam=0.1, seed=0)
    model = als.fit(seen.withColumn("rating", F.lit(1.0)))
    lists = model.recommendForAllUsers(5 * K).select("user", F.inline("recommendations"))
    rank = F.row_number().over(Window.partitionBy("user").orderBy(F.desc("rating")))
    unseen = lists.join(seen, ["user", "item"], "left_anti").withColumn("rank", rank)
    unseen.where(F.col("rank") <= K).select("user", "item", "rank").write.csv(out, header=True)


def implicit(name, train, out):
    import numpy as np
    import pandas as pd
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import BM25Recommender
    from scipy.sparse import csr_matrix

    rows = pd.read_csv(train)
    seen = csr_matrix((np.ones(len(rows)), (rows.user, rows.item)))
    if name == "implicit-als":
        model = AlternatingLeastSquares(64, 0.1, alpha=20, iterations=10, random_state=0)
    else:
        model = BM25Recommender(K=200)
    model.fit(seen, show_progress=False)
    users = np.arange(seen.shape[0], dtype=np.int32)
    items, _ = model.recommend(users, seen, N=K)
    ranks = np.tile(np.arange(K) + 1, len(users))
    lists = pd.DataFrame({"user": np.repeat(users, K), "item": items.ravel(), "rank": ranks})
    Path(out).mkdir()
    lists.to_csv(Path(out, "lists.csv"), index=False)


if __name__ == "__main__":
    peer, *files = sys.argv[1:]
    mllib(*files) if peer == "mllib" else implicit(peer, *files)

"""The partitioned plan: on a cluster, under a cap on memory, and beside DataFrame joins."""

import os
import subprocess
import sys
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from amble.config import Settings
from amble.embedding import skipgram
from amble.embedding.method import Training
from amble.engine import Engine, worker
from amble.graph import Matrix, Reported, ShardedGraph
from amble.output.layout import Output
from amble.storage import Folder
from amble.walks import BY_WEIGHT, random_walks
from tests.benchmarks import harness, spark_peers
from tests.benchmarks.harness import amble, load, race, report, scratch, timed
from tests.graphs import sharded_graph_of
from tests.pipelines import DAY_1
from tests.services import object_store, standalone, submission, submit_and_kill

CAP = 1 << 30


def cluster():
    """BlogCatalog through spark-submit on two workers and MinIO, beside local mode."""
    with scratch() as folder, object_store(folder) as store:
        truth = load("blogcatalog", "labels")
        truth[truth.vertex % 10 == 0].to_csv(folder / "seeds.csv", index=False)
        load("blogcatalog").to_csv(folder / "edges.csv", index=False)
        (folder / "run.yaml").write_text(
            "{input: {edges: edges.csv, seeds: seeds.csv}, output: local, walks: {publish: true},"
            " embedding: {method: deepwalk}, adsorption: {top_k: 39, tolerance: 0.01}}"
        )
        amble("run", folder / "run.yaml", "--date", DAY_1)
        settings = ["output=s3a://amble/out", "plan=partitioned", "shards=8"]
        for name in ("edges", "seeds"):
            Folder.at(folder).copy(f"{name}.csv", Folder.at("s3a://amble", store), f"{name}.csv")
            settings.append(f"input.{name}=s3a://amble/{name}.csv")
        words = [folder / "run.yaml", "--date", DAY_1, *(w for s in settings for w in ("--set", s))]
        with standalone(folder) as (properties, workers):
            job = submission(folder, store | properties, "run", *words)
            seconds, log = timed(
                lambda: submit_and_kill(job, folder / "log", workers, ["adsorb", "walks", "embed"])
            )
        outputs = Output.at(folder / "local"), Output.at("s3a://amble/out", store)

        def both(table, *order):
            return [
                o.read(o.latest(), table).sort_by([(by, "ascending") for by in order])
                for o in outputs
            ]

        walks, vectors, labels = (
            both("walks", "start", "number"),
            both("embeddings", "id"),
            both("labels", "id", "label"),
        )
        scores = [
            harness.micro_f1(v["id"].to_pylist(), v["embedding"].to_pylist(), truth)
            for v in vectors
        ]
        report(
            "cluster",
            seconds,
            f"s, {log.count('Lost executor')} executors killed",
            _stages(outputs[1]),
        )
        report("same walks", walks[0] == walks[1], "same vectors", vectors[0] == vectors[1])
        report(
            "largest difference of a label's score",
            float(np.abs(np.subtract(labels[0]["score"], labels[1]["score"])).max()),
        )
        report("Micro-F1, local and on the cluster", *scores)


def growth():
    """Scale-free graphs of 1 and 10 million edges, with every process held to 1 GiB."""
    walks = ["walks={count: 2, length: 20}", f"memory={CAP}", "spark.conf.spark.driver.memory=600m"]
    for edges in (1_000_000, 10_000_000):
        with scratch() as folder:
            ends = edges // 10 * np.random.default_rng(0).random(edges) ** 2
            frame = pd.DataFrame({"src": np.arange(edges) // 10, "dst": ends.astype(np.int64)})
            frame.to_parquet(folder / "edges.parquet", row_group_size=1 << 20)
            command = ("embed", folder / "edges.parquet", "--out", folder, "--method", "deepwalk")
            if edges > 1_000_000:
                try:
                    amble(*command, settings=[*walks, "plan=replicated"])
                    report("replicated was not refused")
                except subprocess.SubprocessError as refusal:
                    report(str(refusal).strip().splitlines()[-1])
            run = amble(*command, settings=[*walks, "plan=partitioned", "shards=14"])
            peaks = ", ".join(f"{role} {size / 2**20:.0f} MiB" for role, size in run.peaks.items())
            report(f"{edges:,} edges", run.seconds, "s", peaks, _stages(Output.at(folder)))
            assert max(run.peaks.values()) < CAP


def joins():
    """com-DBLP on 8 shards, start-up and graph building left out on both sides."""
    os.environ["PYSPARK_PYTHON"] = sys.executable
    with scratch() as folder, spark_peers.session() as spark:
        built = sharded_graph_of(folder, dict(load("com-dblp")), 8)
        tasks = Engine(Settings(engine="spark"), session=spark).executor(built.worker.root)

        def walk(length):
            settings = Settings.parse({"walks": {"count": 2, "length": length}})
            return random_walks(tasks, built.graph, BY_WEIGHT, settings, 8)

        edges = spark_peers.both_ways(spark, harness.path("com-dblp"))
        lists = edges.groupBy("src").agg(F.collect_list("dst").alias("next")).cache()
        walk(3), spark_peers.join_walks(lists, 2, 3)
        runners = {
            "amble": _timing(walk, 40),
            "a join per step": _timing(spark_peers.join_walks, lists, 2, 40),
        }
        race("2 walks of 40", runners)

        sharded = ShardedGraph(tasks, built.graph, 8)
        matrix = Matrix(sharded, sharded.map(lambda shard: shard.incoming.normalised()))
        block = matrix @ sharded.map(lambda shard: shard.uniform(0, "labels", 40))
        degrees = lists.select(F.col("src").alias("dst"), (1 / F.size("next")).alias("weight"))
        transitions = edges.join(degrees, "dst").repartition("src").localCheckpoint()
        labels = lists.select("src", F.explode(F.sequence(F.lit(1), F.lit(40))).alias("label"))
        labels = labels.withColumn("score", F.rand(0)).localCheckpoint()
        spark_peers.join_round(transitions, labels.where("label = 1"))
        runners = {
            "amble, 8 shards": _timing(matrix.__matmul__, block),
            "a join and group-by": _timing(spark_peers.join_round, transitions, labels),
        }
        race("a round on 40 labels", runners)
        _exchange(tasks, matrix, block)


def traffic():
    """The bytes that tasks write for one another, beside the formulas of docs/scaling.md."""
    written, original = [], worker.write_values

    def counted(*arguments):
        spans = original(*arguments)
        written.append(spans[-1][1])
        return spans

    def compare(stage, formula, work):
        written.clear()
        result = work()
        report(
            stage, f"{formula / 1e6:.0f} MB by the formula", f"{sum(written) / 1e6:.0f} MB written"
        )
        return result

    edges = load("com-dblp")
    n, e, shards = 317_080, 2 * len(edges), 8
    settings = Settings.parse(
        {"walks": {"count": 1, "length": 40}, "embedding": {"dimensions": 32}}
    )
    with scratch() as folder, mock.patch.object(worker, "write_values", counted):
        sharded = compare(
            "graph", 36 * e + 70 * n, lambda: sharded_graph_of(folder, dict(edges), shards)
        )
        walking = partial(random_walks, sharded.worker, sharded.graph, BY_WEIGHT, settings, shards)
        corpus = compare("walks", 80 * n * 40, walking)
        formula = 8 * n * 40 * 11 + 8 * 32 * n * corpus.slices * shards
        compare("skip-gram", formula, lambda: skipgram.fit(sharded, Training(settings, corpus)))
        matrix = Matrix(sharded, sharded.graph.incoming)
        block = sharded.map(lambda shard: shard.uniform(0, "labels", 40))
        compare("a product, at most", 4 * 40 * (min(e, shards * n) + n), lambda: matrix @ block)


def _exchange(tasks, matrix, block):
    """The parcels of that round, through files and through Spark's shuffle."""
    size = sum(matrix.gather(lambda _, edges, rows: Reported(None, rows.nbytes), block).reports)
    parcel = size // 64

    def through_files():
        mail = tasks.map(lambda task, _: task.put_all([np.ones(parcel, np.uint8)] * 8), range(8))
        return tasks.deliver(mail, lambda _, at, got: sum(int(each.sum()) for each in got))

    def through_shuffle():
        sent = tasks.spark.sparkContext.parallelize(range(8), 8)
        sent = sent.flatMap(lambda _: [(at, np.ones(parcel, np.uint8)) for at in range(8)])
        return sent.partitionBy(8, int).map(lambda got: int(got[1].sum())).collect()

    runners = {"files": _timing(through_files), "Spark's shuffle": _timing(through_shuffle)}
    race(f"exchanging that round's {size / 1e6:.0f} MB", runners)


def _timing(work, *arguments):
    return lambda _: timed(lambda: work(*arguments))


def _stages(output):
    return ", ".join(
        f"{name} {stage['seconds']:.0f} s" for name, stage in output.latest()["stages"].items()
    )


if __name__ == "__main__":
    harness.run_parts(cluster, growth, joins, traffic)

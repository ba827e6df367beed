# The classic shape of this job, forced on the example's small graph: walks that move between
# shards, gensim's Word2Vec, and Adsorption as MapReduce rounds.
# Each step of a walk and each round costs Spark jobs, hence short walks and a loose tolerance.
input:
  edges: data/edges.csv
  seeds: data/seeds.csv
output: out/classic
plan: partitioned
shards: 2
walks: {count: 40, length: 10, publish: true}
embedding: {method: deepwalk, trainer: gensim, dimensions: 32, window: 5}
adsorption: {method: averaging, tolerance: 0.01, top_k: 2}

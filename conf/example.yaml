# Members of four clubs, who mostly know their own club. A few have said which one they are in.
# Paths start at this file's folder.
input:
  edges: data/edges.csv
  seeds: data/seeds.csv
output: out/example
embedding: {method: deepwalk, dimensions: 32}
walks: {count: 10, length: 40}
adsorption: {top_k: 2}

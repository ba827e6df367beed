"""One module per value of `embedding.method`. `amble.embedding.method` has their contract."""

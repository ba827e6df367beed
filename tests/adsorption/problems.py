"""A graph with known classes, on which to run amble and the independent answers."""

import numpy as np
from scipy import sparse

from amble.adsorption import label
from amble.config import Settings
from tests.graphs import ids_of, read, rows, sharded_graph_of, whole


class Problem:
    """`classes` is a series of class numbers by id, and so are the seeds that the methods take."""

    def __init__(self, folder, edges, classes, **graph):
        self.folder, self.sharded = folder, sharded_graph_of(folder, edges, **graph)
        self.ids = ids_of(self.sharded)
        self.classes = classes[classes.index.isin(self.ids)]

    @property
    def matrix(self):
        offsets, columns, weights = whole(self.sharded, self.sharded.graph.outgoing)
        return sparse.csr_array((weights, columns, offsets), shape=(len(self.ids),) * 2)

    def by_row(self, classes):
        """The class of each row of the matrix, or -1."""
        return classes.reindex(self.ids, fill_value=-1).to_numpy()

    def is_hidden(self, seeds):
        """Whether each row of the matrix has a class and is no seed."""
        return (self.by_row(self.classes) >= 0) & (self.by_row(seeds) < 0)

    def label(self, seeds, **options):
        columns = {"id": seeds.index.to_numpy(), "label": seeds.to_numpy()}
        table = rows(self.folder, **columns, weight=np.ones(len(seeds)))
        return label(self.sharded, table, Settings.parse({"adsorption": options}))

    def best(self, result):
        """The first label and its score, for each row of the matrix."""
        found = read(self.sharded, result.table).to_pandas()
        return found[found["rank"] == 1].set_index("id").reindex(self.ids)

    def accuracy(self, labels, seeds):
        """The share of the hidden vertices that are right. One with no label is wrong."""
        return (np.asarray(labels) == self.by_row(self.classes))[self.is_hidden(seeds)].mean()

"""One module per stage of `amble.config.stages`.

A module has `run(run, cluster) -> Outcome`. If later stages use what it makes, `Product` is the
type of that, which must be able to be JSON. If more than its settings and earlier stages shapes
the result, `depends(run)` returns that.
"""

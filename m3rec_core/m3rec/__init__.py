"""M3Rec: a gated graph network per task, over shared embeddings.

docs/m3rec.md maps the paper's equations to these modules. Array shapes use these names:

- points: the prediction points of a batch, each a player or group at some time.
- positions: the actions in the windows of all points.
- pairs: the (point, target) pairs of the targets that each point's player has interacted with.
- table rows: the rows of an embedding table. Input rows are those that one batch reads.
"""

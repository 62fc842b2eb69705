"""Detection and correction of label errors, from labels and a model's probabilities.

The package works on arrays: it runs no model and reads no data set. A mask passes through `evidence` (per voxel),
`measures` (per structure), `flagging` (comparison with the other cases) and `correction`. Class labels are audited by
`labels`, with the noise model of `transition`.
"""

"""Methods that learn from noisy labels: which network learns from which labels. Tensors only.

An *instance* is one labelled item: a pixel, an image, or one label of a multi-label case. Scores are
(batch, class, ...) and labels (batch, ...), where ... are the instances of one sample. `log_p` holds
log-probabilities, and `progress` is the fraction of the training budget that is spent.
"""

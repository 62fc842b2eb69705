# MNIST in Liu, Li and Sun, "Co-Correcting" (2021). Intended for a GPU.
# An affine transform replaces the paper's perspective transform.
method: co-correcting
noise: {kind: uniform, rate: 0.4}
noise_rate: 0.4
budget: {epochs: 320}
plan: {network: cnn6, batch: 128}
augmentation: {flips: false, quarter_turns: false}
optimiser: {kind: sgd, learning_rate: 0.001, weight_decay: 0.0005, schedule: constant, averaging: false}
selection: {delay: 0, ramp: 0.03125, by_class: false}  # a ramp of 10 epochs
correcting: {stages: [0.09375, 0.4375], alpha: 0.4, beta: 0.1, step: 1, first_logit: 10}  # after epochs 30 and 140

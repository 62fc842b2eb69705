# ISIC in Liu, Li and Sun, "Co-Correcting" (2021). Intended for a GPU.
# The authors' code starts from ImageNet weights, and their paper from random ones: for that, remove 'plan.weights'.
method: co-correcting
noise: {kind: uniform, rate: 0.4}
noise_rate: 0.4
budget: {epochs: 320}
plan: {network: resnet50, weights: timm/resnet50.tv_in1k, patch: [224, 224], batch: 32}
augmentation: {flips: true, rotation_degrees: 90, zoom: 0, intensity: 0}
optimiser: {kind: sgd, learning_rate: 0.0001, weight_decay: 0.001, schedule: constant, averaging: false}
selection: {delay: 0, ramp: 0.03125, by_class: false}  # a ramp of 10 epochs
correcting: {stages: [0.21875, 0.625], alpha: 0.4, beta: 0.1, step: 1, first_logit: 10}  # after epochs 70 and 200

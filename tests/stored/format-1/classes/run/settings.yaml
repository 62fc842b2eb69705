format: 1
method: stocot
seed: 0
budget: {steps: 40, minutes: null, epochs: null}
device: auto
precision: auto
validation_share: 0.0
folds: 1
data:
  ignore_label: null
  segments: []
  align: exact
  fourth_axis: auto
  sunnybrook: official
noise: null
noise_rate: null
plan:
  dimensions: 2
  spacing: []
  unit: pixel
  normalisation: [8-bit]
  patch: [12, 12]
  batch: 32
  foreground_share: 0.0
  network: small
  widths: [4, 4]
  rate_hz: null
  weights: null
augmentation: {affine_share: 0.8, rotation_degrees: 12.0, zoom: 0.12, intensity: 0.3,
  flips: false, quarter_turns: false}
optimiser: {kind: adamw, learning_rate: 0.05, weight_decay: 0.05, schedule: trapezoid,
  dice_weight: 0.0, averaging: true}
selection: {alpha: 32.0, beta: 2.0, delay: 0.1, ramp: 0.25, tile: 16, by_class: true}
review:
  at: [0.08, 0.15, 0.25, 0.35, 0.5, 0.65, 0.8]
  caution: 4.0
  select: true
  correct: true
correcting:
  stages: [0.4, 0.75]
  alpha: null
  beta: 0.1
  step: 1.0
  first_logit: null
  networks: 2
  curriculum: true

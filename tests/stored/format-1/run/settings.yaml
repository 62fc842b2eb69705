format: 1
method: stocot
seed: 0
budget: {steps: 120, minutes: null}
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
plan:
  dimensions: 2
  spacing: [1.0, 1.0]
  unit: pixel
  normalisation: [z-score]
  patch: [64, 64]
  batch: 2
  foreground_share: 0.6666666666666666
  network: subpixel
  widths: [4, 4, 4]
augmentation: {affine_share: 0.8, rotation_degrees: 30.0, zoom: 0.25, intensity: 0.3,
  flips: false, quarter_turns: false}
optimiser: {learning_rate: 0.03, weight_decay: 0.05, schedule: trapezoid, dice_weight: 1.0,
  averaging: true}
selection: {alpha: 32.0, beta: 2.0, delay: 0.1, ramp: 0.1, tile: 16}
review:
  at: [0.08, 0.15, 0.25, 0.35, 0.5, 0.65, 0.8]
  caution: 4.0
  select: true
  correct: true

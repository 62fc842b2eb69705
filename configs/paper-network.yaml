# The selection rule, network and schedule of de Vos, Jansen and Išgum (Scientific Reports, 2023), for any 2D data.
# Its flip augmentation swaps left and right.
method: stocot-paper
budget: {steps: 7000}
plan:
  network: basic
  widths: [64, 128, 256, 512, 512]
  patch: [128, 128]
  batch: 16
  foreground_share: 0
augmentation: {affine_share: 0, intensity: 0, flips: true, quarter_turns: true}
optimiser: {learning_rate: 0.001, weight_decay: 0, schedule: constant, dice_weight: 0, averaging: false}
selection: {alpha: 32, beta: 2, delay: 0.1, ramp: 0.1, tile: 16}

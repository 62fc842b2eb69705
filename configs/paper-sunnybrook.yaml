# The segmentation experiment of de Vos, Jansen and Išgum (Scientific Reports, 2023), from the Sunnybrook download.
# Its network is intended for a GPU.
#
#   stocot train SUNNYBROOK --config paper-sunnybrook --out run
#   stocot predict run run/noisy --split test --out pred
#   stocot evaluate pred run/noisy --split test --hd95 pooled --out scores
#
# Add --method plain for the paper's baseline, cross-entropy alone. The paper's patient split is not public.
method: stocot-paper
data: {sunnybrook: papillary}
noise: {kind: papillary, rate: 0.4}
budget: {steps: 7000}  # 1000 epochs of 7 steps
plan:
  network: basic
  widths: [64, 128, 256, 512, 512]
  patch: [128, 128]
  batch: 16
  foreground_share: 0
augmentation: {affine_share: 0, intensity: 0, flips: true, quarter_turns: true}
optimiser: {learning_rate: 0.001, weight_decay: 0, schedule: constant, dice_weight: 0, averaging: false}
selection: {alpha: 32, beta: 2, delay: 0.1, ramp: 0.1, tile: 16}

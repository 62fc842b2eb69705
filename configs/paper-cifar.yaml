# CIFAR-10 and CIFAR-100 in de Vos, Jansen and Išgum (Scientific Reports, 2023). Intended for a GPU.
# The paper also uses uniform noise at rates 0.5 and 0.2.
method: stocot-paper
noise: {kind: bias, rate: 0.45}
budget: {epochs: 200}
plan: {network: cnn9, batch: 128}
augmentation: {affine_share: 0, intensity: 0, flips: false, quarter_turns: false}
optimiser: {learning_rate: 0.001, weight_decay: 0, schedule: constant, averaging: false}
selection: {alpha: 32, beta: 2, delay: 0.05, ramp: 0.05}

# PTB-XL's five superclasses in de Vos, Jansen and Išgum (Scientific Reports, 2023), without added label noise.
method: stocot-paper
budget: {epochs: 50}
plan: {network: resnet1d, rate_hz: 100, patch: [250], batch: 32}
augmentation: {intensity: 0}
optimiser: {learning_rate: 0.01, weight_decay: 0, schedule: one-cycle, averaging: false}
selection: {alpha: 32, beta: 2, delay: 0.2, ramp: 0.2}

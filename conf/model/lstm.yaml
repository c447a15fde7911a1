# The ablation: lstm_pinn without its physics.
defaults:
  - lstm_pinn
  - _self_
name: lstm
loss: {data: 1.0, physics: 0.0, initial: 0.0}

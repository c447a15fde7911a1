# The LSTM-PINN paper's PINN-2: PINN-1, trained five times as long.
defaults:
  - pinn1
  - _self_
name: pinn2
epochs: 50000
patience: 250

# @package _global_
# The LSTM-PINN paper's experiment: fit the response to El Centro at 0.357 g.
defaults:
  - override /earthquake: el_centro
  - override /integrator: rk4
  - override /data: one_record
  - override /model: lstm_pinn

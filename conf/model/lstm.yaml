# The LSTM-PINN's network on data alone, with a schedule for many earthquakes.
defaults:
  - lstm_pinn
  - _self_
name: lstm
epochs: 60
final_learning_rate: 1e-4
validate_every: 1
patience: 20
loss: {data: 1.0, physics: 0.0, initial: 0.0}

# The schedule of lstm_pinn and lstm on one record, where an epoch is a single update.
epochs: 10000
validate_every: 100
final_learning_rate: 1e-7  # the biases jitter by about a hundred times this

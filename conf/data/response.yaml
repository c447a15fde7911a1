# A building's simulated response to a suite, split by earthquake.
task: response
source: simulation
dt: 0.01  # s
train_events: null  # at most this many training records; null takes all
noise: 0.0  # white, as a share of each channel's RMS
noise_seed: 0
outputs: null  # channel names; null is u, v and a of every story

# A region's simulated response to a suite, split by earthquake.
task: recovery
source: simulation
dt: 0.01  # s
train_events: 18  # at most, from as many earthquakes as there are; null takes all
noise: 0.0  # white, as a share of each channel's RMS, on training and test inputs alike
noise_seed: 0
channels: null  # names; null is all but the ground
lost: 1  # buildings lost at once
window: 600  # samples, for models that take windows
stride: 20  # samples between windows

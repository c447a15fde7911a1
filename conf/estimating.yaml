# What predict and recover share.
checkpoint: ???  # a run's model.pt
input: ???  # a file, or a folder of them
units: null  # for files that do not state them
dt: null  # s, for files that do not state it
network: null  # the import path of your own network, if the model has one

# Displacements relative to the ground, for drift ratios and damage states:
#   +buildings.roof1='{height: 15, hazus_type: C1M}'
#   +buildings.frame='{channels: [u1, u2], story_heights: [4, 3], thresholds: [0.004, 0.008, 0.02, 0.05]}'
buildings: {}

# One record for training and test alike, so the errors show fit, not prediction.
task: response
source: one_record
dt: 0.02  # s
outputs: null  # channel names; null is u, v and a of every story

# Where every verb writes, and how Hydra launches it.
defaults:
  - _self_
  - override /hydra/help: swaynet
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

out: null  # the run's or the sweep's folder; null makes a new one under outputs/

hydra:
  run:
    dir: ""  # set from out
  sweep:
    dir: ""
  output_subdir: null  # each run keeps config.yaml and job.json instead
  job:
    chdir: false

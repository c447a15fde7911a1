# @package _global_
# The building-network paper's experiment, with its integrator and its step.
defaults:
  - override /structure: region
  - override /integrator: newmark
  - override /data: recovery
  - override /model: model3

integrator:
  step: 0.01  # s

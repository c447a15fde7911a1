# @package _global_
# A surrogate of the structure in your own events.
defaults:
  - override /structure: null
  - override /earthquake: null
  - override /integrator: null
  - override /data: response_files
  - override /model: state_space

# @package _global_
# A network of the sensors in your own events.
defaults:
  - override /structure: null
  - override /earthquake: null
  - override /integrator: null
  - override /data: recovery_files
  - override /model: modal_network

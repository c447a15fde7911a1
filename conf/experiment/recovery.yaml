# @package _global_
# A region, with each building lost in turn, on unseen earthquakes.
defaults:
  - override /structure: region
  - override /data: recovery
  - override /model: modal_network

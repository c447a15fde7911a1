# @package _global_
# u, v and a of every story, on unseen earthquakes.
defaults:
  - override /data: response
  - override /model: state_space

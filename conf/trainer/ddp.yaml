# One process per device, each on its share of the batches.
defaults:
  - cpu
  - _self_

accelerator: auto  # GPUs if there are any, else CPU processes
strategy: ddp
devices: 2  # per node
num_nodes: 1

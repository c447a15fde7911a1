# The multi-channel Wiener filter that every recovery run is compared with, as a model.
name: wiener
task: recovery
network:
  _target_: swaynet.networks.wiener.WienerNetwork
epochs: 0  # fitted in closed form

# The matrix exponential. Linear structures only.
_target_: swaynet.dynamics.exact.Exact

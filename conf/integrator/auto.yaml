# exact for a linear structure, rk4 for a yielding one.
_target_: swaynet.dynamics.auto.Auto

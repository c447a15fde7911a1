# Classical Runge-Kutta.
_target_: swaynet.dynamics.rk4.RK4
step: null  # longest step [s]; null picks one that is stable and accurate

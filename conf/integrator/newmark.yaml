# Average acceleration, with Newton iterations when yielding.
_target_: swaynet.dynamics.newmark.Newmark
step: null  # longest step [s]; null picks one that stays within 2% of the exact solution

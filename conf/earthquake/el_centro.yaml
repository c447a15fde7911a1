# El Centro 1940 north-south (PEER RSN6, 180°), 53.72 s at 0.01 s.
_target_: swaynet.records.suites.el_centro
pga: 0.357  # g; null keeps the recorded 0.2808 g

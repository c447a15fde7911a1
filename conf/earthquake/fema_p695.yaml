# The 100 far-field and near-field components of FEMA P695, from 19 earthquakes.
_target_: swaynet.records.suites.fema_p695
pga: null  # g; null keeps each record as recorded

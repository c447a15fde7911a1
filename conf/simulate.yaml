defaults:
  - launch
  - structure: ten_story
  - earthquake: el_centro
  - integrator: auto
  - _self_

hydra:
  help:
    header: |
      Shake a building or a region with recorded ground motions. Writes events/<motion>.csv in SI
      units, summary.csv with the peaks, and report.html.
    footer: |-
      == Examples ==

      swaynet simulate structure=ten_story earthquake=el_centro integrator=rk4
      swaynet simulate structure=sdof earthquake=file earthquake.path=RSN6.AT2
      swaynet simulate structure=region structure.buildings=8 earthquake=fema_p695

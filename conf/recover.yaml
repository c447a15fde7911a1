defaults:
  - launch
  - estimating
  - optional buildings: null  # a file in buildings/ of your --config-dir
  - _self_

hydra:
  help:
    header: |
      Fill the lost channels and gaps of events with a trained model. Writes events/<event>.csv,
      summary.csv with the peaks and their 90% intervals, filled.csv and report.html.
    footer: |-
      == Examples ==

      swaynet recover checkpoint=RUN/model.pt input=FOLDER
      swaynet recover checkpoint=RUN/model.pt input=event.csv +buildings.roof1='{height: 15, hazus_type: C1M}'

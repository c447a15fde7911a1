defaults:
  - launch
  - _self_

input: ???  # a run's or a sweep's folder; the report is written there

hydra:
  help:
    header: |
      Rebuild report.html, and a sweep's summary.csv, from the files of a run or a sweep, finished
      or not.
    footer: |-
      == Example ==

      swaynet report input=RUN_OR_SWEEP_FOLDER

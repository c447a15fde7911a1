# A verb's root file may set hydra.help.header (what it does) and hydra.help.footer (examples).
app_name: swaynet ${hydra.job.name}
header: ""
footer: ""
template: |
  usage: ${hydra.help.app_name} [key=value ...] [-m] [--cfg job] [--config-dir DIR]

  ${hydra.help.header}
  == Groups: choose with group=option ==

  $APP_CONFIG_GROUPS
  == Settings: change with key=value; ??? must be given ==

  $CONFIG
  == Flags ==

  -m                 sweep over comma-separated values; hydra/launcher=joblib uses every core
  --cfg job          print the settings and stop
  --config-dir DIR   your own YAML files and modules, searched before the shipped ones
  --hydra-help       Hydra's other flags

  ${hydra.help.footer}

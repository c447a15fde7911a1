"""The DataModules, a LightningModule per task, and the losses."""

# Arguments of Lightning's Trainer; add others with +trainer.KEY=VALUE.
accelerator: cpu
devices: 1
max_epochs: ${model.epochs}
check_val_every_n_epoch: ${model.validate_every}
enable_progress_bar: true

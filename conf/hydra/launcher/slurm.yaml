# A sweep as one SLURM job array. Set partition, account and gres to suit the cluster.
defaults:
  - submitit_slurm

name: swaynet-${hydra.job.name}
timeout_min: 240      # per attempt
max_num_timeout: 20   # requeues after a time-out; each resumes from the job's last checkpoint
signal_delay_s: 120   # the warning before the time-out, on which the job requeues itself
array_parallelism: 64 # jobs at once
cpus_per_task: 4
mem_gb: 8             # per node

# With trainer=ddp, each job is one task per device on each of its nodes.
nodes: ${oc.select:trainer.num_nodes,1}
tasks_per_node: ${oc.select:trainer.devices,1}
gpus_per_node: null

setup:
  - export OMP_NUM_THREADS=${hydra.launcher.cpus_per_task} NUMBA_NUM_THREADS=${hydra.launcher.cpus_per_task}

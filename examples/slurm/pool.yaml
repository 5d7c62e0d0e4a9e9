# The flags of `jobsubmit pool slurm`. Each worker is one Slurm job of this shape.
max-workers: 2
cpus: 2
memory: 2GiB
time: 1h
leave-when-idle: 1m

# For a GPU partition:
# partition: gpu
# gpus: 4
# sbatch: [--account=vision, --constraint=a100]
# prologue: [module load cuda]

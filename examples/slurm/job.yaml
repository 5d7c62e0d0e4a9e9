# It waits for a node of the pool, which sees it waiting and asks Slurm for one.
name: on-slurm
entrypoint: echo "Hello from $JOBSUBMIT_NODE"
node_selector:
  pool: slurm

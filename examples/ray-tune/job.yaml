# jobsubmit run -f examples/ray-tune/job.yaml
name: ray-tune
entrypoint: python search.py --trials 8
launcher: ray
nodes: 2 # Or 1: nothing else changes.
resources: # On each node.
  cpus: 2
  memory: 3GiB
runtime_env:
  working_dir: . # The folder of this file.
  pip: requirements.txt
time_limit: 20m

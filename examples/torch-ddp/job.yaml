# jobsubmit run -f examples/torch-ddp/job.yaml
name: torch-ddp
entrypoint: torchrun train.py
nodes: 2
runtime_env:
  working_dir: .
  conda: environment.yml

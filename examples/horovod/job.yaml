# jobsubmit run -f examples/horovod/job.yaml
name: horovod
entrypoint: python train.py
nodes: 2
launcher: mpi
runtime_env:
  working_dir: .
  conda: environment.yml

# jobsubmit run -f examples/digits/job.yaml
name: digits
entrypoint: python train.py --epochs 10 --lr 0.01
resources:
  cpus: 1
  memory: 1GiB
runtime_env:
  working_dir: . # The folder of this file.
  pip: requirements.txt
time_limit: 10m

# jobsubmit data put tickets examples/batch-inference/tickets
# jobsubmit run -f examples/batch-inference/pipeline.yaml
name: triage
runtime_env:
  working_dir: code # Uploaded once, for both steps.
mounts:
  tickets: dataset:tickets
time_limit: 10m

jobs:
  - name: predict
    entrypoint: python predict.py tickets --shard $JOBSUBMIT_INDEX --shards 2
    sweep: {count: 2}
    runtime_env:
      pip: requirements.txt
      env_vars: {HF_HOME: hf}
    mounts:
      hf: cache:hf # Each node downloads the model once.

  - name: report
    entrypoint: python3 report.py tickets shards
    mounts:
      shards: job:predict # Waits for it, and has a folder for each trial.

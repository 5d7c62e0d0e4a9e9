cron: "0 2 * * *"
time_zone: Europe/Berlin
time_limit: 4h
runtime_env: {working_dir: .}
jobs:
  - name: prepare
    entrypoint: sort -u points/*.csv > $JOBSUBMIT_OUTPUT_DIR/train.csv
  - name: fit
    entrypoint: python3 train.py --data clean/train.csv
    mounts: {clean: "job:prepare"}
    outputs: [model.json]
  - name: alarm
    entrypoint: echo "there is no new model"
    after: ["fit:failure"]

# jobsubmit run -f examples/resume/job.yaml
name: resume
entrypoint: ./count.sh
runtime_env:
  working_dir: .
retries: 1

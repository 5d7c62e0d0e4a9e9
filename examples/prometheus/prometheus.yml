rule_files: [alerts.yml]

scrape_configs:
  - job_name: jobsubmit
    authorization:
      # Holds a viewer's token.
      credentials_file: /etc/prometheus/jobsubmit-token
    static_configs:
      # Every server: each counts its own requests, and the jobs that ended through it.
      - targets: ["127.0.0.1:8642"]

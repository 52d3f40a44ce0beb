global:
  scrape_interval: 15s
  # A scrape of a large fleet takes its time, so as not to hold up ingest.
  scrape_timeout: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # The rules look for this job name. List every instance here.
  - job_name: vanewatch
    static_configs:
      - targets: ["vanewatch:9464"]

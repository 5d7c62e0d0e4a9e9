# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'jobsubmit_leader{instance="a"}', values: 1x20 0x10}
      - {series: 'jobsubmit_leader{instance="b"}', values: 0x30}
      - {series: 'jobsubmit_jobs_hung{instance="a"}', values: 0 2x30}
      - {series: 'jobsubmit_jobs_hung{instance="b"}', values: 0 2x30}
      - {series: 'jobsubmit_jobs_warned{code="deadlock"}', values: 0x9 1x20}
      - {series: 'jobsubmit_nodes{state="offline"}', values: 1x30}
      - {series: 'jobsubmit_webhook_tries_total{outcome="given_up"}', values: 0x20 1x10}
    alert_rule_test:
      - alertname: JobsHang
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 2 jobs will not get on by themselves; `jobsubmit cluster` lists them.
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 4m, exp_samples: []}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 15m, exp_samples: [{value: 3}]}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 29m, exp_samples: [{value: 5}]}
  - interval: 1m
    input_series:
      - {series: 'jobsubmit_problems{code="nodes_silent"}', values: 0 1x20}
      - {series: 'jobsubmit_problems{code="gpu_fault"}', values: 0 2x20}
      - {series: 'jobsubmit_problems{code="token_expiring"}', values: 0x21}
    alert_rule_test:
      - alertname: ServiceBroken
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, code: nodes_silent}
            exp_annotations:
              summary: Jobs are held up by nodes_silent; `jobsubmit doctor` has the remedy.
      - alertname: ServiceNeedsCare
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, code: gpu_fault}
            exp_annotations:
              summary: The service has the problem gpu_fault; `jobsubmit doctor` has the remedy.

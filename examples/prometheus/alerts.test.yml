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

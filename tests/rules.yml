rule_files: [../deploy/helm/gpusight/rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: gpusight_build_info, values: 1x5 stale}
      - {series: 'gpusight_source_up{source="a"}', values: 0x20}
      - {series: 'gpusight_finding_info{kind="xid",node="n",severity="critical",silenced="false"}', values: 1x20}
      - {series: 'gpusight_finding_info{kind="ecc",node="n",severity="critical",silenced="true"}', values: 1x20}
      - {series: 'gpusight_ledger_gpu_seconds_total{group="g"}', values: 0+180x20}
      - {series: 'gpusight_ledger_idle_gpu_seconds_total{group="g"}', values: 0+60x20}
      - {series: 'gpusight_ledger_unobserved_gpu_seconds_total{group="g"}', values: 0+60x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: GpusightHubGone}
      - eval_time: 9m
        alertname: GpusightHubGone
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "gpusight's hub is gone or cannot store, so no GPU is being watched"}
      - {eval_time: 9m, alertname: GpusightSourceDown}
      - eval_time: 11m
        alertname: GpusightSourceDown
        exp_alerts: [{exp_labels: {source: a, severity: warning}, exp_annotations: {summary: gpusight cannot read a}}]
      - eval_time: 1m
        alertname: GpuFinding
        exp_alerts:
          - exp_labels: {kind: xid, node: "n", severity: critical, silenced: "false"}
            exp_annotations: {summary: xid on n, description: "`gpusight findings` has the evidence and the next step."}
    promql_expr_test:
      - {expr: "round(group:gpusight_idle_share:rate1h, 0.01)", eval_time: 20m, exp_samples: [{labels: '{group="g"}', value: 0.5}]}

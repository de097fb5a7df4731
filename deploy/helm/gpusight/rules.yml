groups:
  - name: gpusight-sums
    rules:
      - record: group:gpusight_idle_share:rate1h
        expr: >
          sum by (group) (rate(gpusight_ledger_idle_gpu_seconds_total[1h]))
          / sum by (group) (rate(gpusight_ledger_gpu_seconds_total[1h]) - rate(gpusight_ledger_unobserved_gpu_seconds_total[1h]))
      - record: instance:gpusight_gpu_utilization:avg
        expr: avg by (instance) (gpusight_gpu_utilization)
  - name: gpusight-alerts
    rules:
      - alert: GpuFinding
        expr: gpusight_finding_info{severity=~"critical|warning", silenced="false"} == 1
        annotations:
          summary: "{{ $labels.kind }} on {{ $labels.node }}{{ $labels.workload }}"
          description: "`gpusight findings` has the evidence and the next step."
      - alert: GpusightHubGone
        expr: absent(gpusight_build_info) or up{job="gpusight"} == 0 or gpusight_hub_well == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: gpusight's hub is gone or cannot store, so no GPU is being watched
      - alert: GpusightSourceDown
        expr: gpusight_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "gpusight cannot read {{ $labels.source }}"
      - alert: GpusightStoreDown
        expr: gpusight_store_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: gpusight cannot write its history and ledger
      - alert: GpusightAgentFault
        expr: gpusight_agent_fault == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.message }}"

# Alert rules for Prometheus, for a scrape job named "reeve". See docs/monitoring.md.
groups:
  - name: reeve
    rules:
      - alert: ReeveHasNoActiveController
        expr: absent(reeve_controller_active{job="reeve"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No controller can store changes. Run `reeve doctor`.
      - alert: ReeveControllerDown
        expr: up{job="reeve"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Run `reeve show-controller`."
      - alert: ReeveDiskNearlyFull
        expr: reeve_disk_free_bytes < 2^30
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B free."
      - alert: ReeveWorkerKeepsFailing
        expr: increase(reeve_worker_restarts_total[10m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.worker }} keeps failing. Run `reeve engine-report`."
      - alert: ReeveCommitsAreSlow
        expr: histogram_quantile(0.99, rate(reeve_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: MongoDB takes over a second to store a batch. Check its disks, and run `reeve doctor`.
      - alert: ReeveCallsAreFailing
        expr: sum(rate(reeve_api_calls_total{outcome=~"failed|try-again"}[5m])) / sum(rate(reeve_api_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API calls fail. Run `reeve debug-log -m controller`."
      - alert: ReeveCloudIsFailing
        expr: sum by (call, outcome) (increase(reeve_cloud_calls_total{outcome!~"ok|cancelled"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "The cloud fails {{ $labels.call }} calls ({{ $labels.outcome }}). Run `reeve why`."
      - alert: ReeveModelSuspended
        expr: reeve_model_suspended == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nothing is started or destroyed in {{ $labels.model }}. Run `reeve status -m {{ $labels.model }}`."
      - alert: ReeveAgentsLost
        expr: reeve_agents_lost > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} machines of {{ $labels.model }} are down. Run `reeve why -m {{ $labels.model }}`."
      - alert: ReeveUnitsInError
        expr: reeve_units{status="error"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} units of {{ $labels.model }} have a failed hook. Run `reeve why -m {{ $labels.model }}`."
      - alert: ReeveLeadersKeepGettingLost
        expr: increase(reeve_leadership_changes_total{cause="lost"}[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Leaders' agents keep falling silent. Check the network between the machines and the controllers.

groups:
  - name: cytomill
    rules:
      # A job that finds pods by their annotations has another name, so servers are also known by
      # having had one of our metrics.
      - alert: CytomillDown
        expr: |
          up{job="cytomill"} == 0
            or (up == 0 and on (job, instance) last_over_time(cytomill_queue_limit[1d]))
            or (absent(cytomill_queue_limit) unless on () (
              up{job="cytomill"} or (up and on (job, instance) last_over_time(cytomill_queue_limit[1d]))))
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.instance `Cytomill` }} does not answer. Its log says why it stopped."

      # Bad files and wrong pipelines are the clients' errors, so they do not count.
      - alert: CytomillErrors
        expr: |
          sum by (instance) (rate(cytomill_requests_total{status=~"INTERNAL|UNAVAILABLE"}[5m]))
            / sum by (instance) (rate(cytomill_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of requests."

      - alert: CytomillRefusing
        expr: |
          sum by (instance) (rate(cytomill_requests_total{status="RESOURCE_EXHAUSTED"}[5m]))
            / sum by (instance) (rate(cytomill_requests_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room for {{ $value | humanizePercentage }} of requests."

      # New requests are refused from seven eighths of the bytes on.
      - alert: CytomillQueueFull
        expr: |
          avg_over_time(cytomill_queue_depth[2m]) / cytomill_queue_limit > 0.75
            or avg_over_time(cytomill_queue_bytes[2m]) / cytomill_queue_limit_bytes > 0.75
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."

      # Slides take as long as they are large, so only fields count.
      - alert: CytomillSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(cytomill_request_seconds_bucket{rpc=~"Process|ProcessStream"}[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One field in 100 takes {{ $labels.instance }} over {{ $value | humanizeDuration }}."

      # The pool that is measured may have four fifths of the budget.
      - alert: CytomillGpuMemory
        expr: |
          avg_over_time(cytomill_gpu_memory_bytes{state="used"}[2m])
            / ignoring (state) cytomill_gpu_memory_bytes{state="budget"} > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.device }} of {{ $labels.instance }} is close to its memory budget."

      - alert: CytomillSpoolFull
        expr: cytomill_spool_bytes / cytomill_spool_limit_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."

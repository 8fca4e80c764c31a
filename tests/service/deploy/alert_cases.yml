# For promtool. In each case, the instance `good` must not fire.
rule_files: [../../../deploy/prometheus/alerts.yml]
tests:
  # One missed scrape is not enough.
  - interval: 1m
    input_series:
      - {series: 'up{job="cytomill",instance="bad"}', values: 1 0x5}
      - {series: 'up{job="cytomill",instance="good"}', values: 1 1 0 1x3}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillDown",alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}

  # No server is listed at all.
  - interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillDown",alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{}', value: 1}

  # Pods, in a job of any name. The other program's being down is not our alert.
  - interval: 1m
    input_series:
      - {series: 'up{job="pods",instance="bad"}', values: 1 0x9}
      - {series: 'cytomill_queue_limit{job="pods",instance="bad"}', values: 1 stale}
      - {series: 'up{job="pods",instance="good"}', values: 1x10}
      - {series: 'cytomill_queue_limit{job="pods",instance="good"}', values: 1x10}
      - {series: 'up{job="pods",instance="other"}', values: 0x10}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillDown",alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}

  # The server's errors, and not the clients'.
  - interval: 1m
    input_series:
      - {series: 'cytomill_requests_total{instance="bad",status="OK"}', values: 0+95x20}
      - {series: 'cytomill_requests_total{instance="bad",status="INTERNAL"}', values: 0+5x20}
      - {series: 'cytomill_requests_total{instance="good",status="INTERNAL"}', values: 0x20}
      - {series: 'cytomill_requests_total{instance="good",status="INVALID_ARGUMENT"}', values: 0+95x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillErrors",alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}

  # A fifth, and a twentieth.
  - interval: 1m
    input_series:
      - {series: 'cytomill_requests_total{instance="bad",status="OK"}', values: 0+80x30}
      - {series: 'cytomill_requests_total{instance="bad",status="RESOURCE_EXHAUSTED"}', values: 0+20x30}
      - {series: 'cytomill_requests_total{instance="good",status="OK"}', values: 0+95x30}
      - {series: 'cytomill_requests_total{instance="good",status="RESOURCE_EXHAUSTED"}', values: 0+5x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillRefusing",alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}

  # By count, or by bytes.
  - interval: 1m
    input_series:
      - {series: 'cytomill_queue_depth{instance="bad"}', values: 90x20}
      - {series: 'cytomill_queue_limit{instance="bad"}', values: 100x20}
      - {series: 'cytomill_queue_bytes{instance="large"}', values: 85x20}
      - {series: 'cytomill_queue_limit_bytes{instance="large"}', values: 100x20}
      - {series: 'cytomill_queue_depth{instance="good"}', values: 50x20}
      - {series: 'cytomill_queue_limit{instance="good"}', values: 100x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillQueueFull",alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}
          - {labels: '{instance="large"}', value: 1}

  # Fields, and not slides.
  - interval: 1m
    input_series:
      - {series: 'cytomill_request_seconds_bucket{instance="bad",rpc="Process",le="2.5"}', values: 0+90x20}
      - {series: 'cytomill_request_seconds_bucket{instance="bad",rpc="Process",le="5"}', values: 0+100x20}
      - {series: 'cytomill_request_seconds_bucket{instance="bad",rpc="Process",le="+Inf"}', values: 0+100x20}
      - {series: 'cytomill_request_seconds_bucket{instance="good",rpc="ProcessSlide",le="2.5"}', values: 0x20}
      - {series: 'cytomill_request_seconds_bucket{instance="good",rpc="ProcessSlide",le="5"}', values: 0+100x20}
      - {series: 'cytomill_request_seconds_bucket{instance="good",rpc="ProcessSlide",le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillSlow",alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}

  # Memory in use, and not what the pool only keeps.
  - interval: 1m
    input_series:
      - {series: 'cytomill_gpu_memory_bytes{instance="bad",device="0",state="used"}', values: 75x20}
      - {series: 'cytomill_gpu_memory_bytes{instance="bad",device="0",state="budget"}', values: 100x20}
      - {series: 'cytomill_gpu_memory_bytes{instance="good",device="0",state="used"}', values: 10x20}
      - {series: 'cytomill_gpu_memory_bytes{instance="good",device="0",state="reserved"}', values: 80x20}
      - {series: 'cytomill_gpu_memory_bytes{instance="good",device="0",state="budget"}', values: 100x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillGpuMemory",alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}

  # Over nine tenths.
  - interval: 1m
    input_series:
      - {series: 'cytomill_spool_bytes{instance="bad"}', values: 95x20}
      - {series: 'cytomill_spool_limit_bytes{instance="bad"}', values: 100x20}
      - {series: 'cytomill_spool_bytes{instance="good"}', values: 80x20}
      - {series: 'cytomill_spool_limit_bytes{instance="good"}', values: 100x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="CytomillSpoolFull",alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{instance="bad"}', value: 1}

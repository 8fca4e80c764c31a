# Values for prometheus-adapter's Helm chart. Prometheus must label each series with its `namespace`
# and `pod`.
rules:
  custom:
    - seriesQuery: cytomill_queue_depth{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      # One scrape of a queue says little.
      metricsQuery: avg by (<<.GroupBy>>) (avg_over_time(<<.Series>>{<<.LabelMatchers>>}[1m]))

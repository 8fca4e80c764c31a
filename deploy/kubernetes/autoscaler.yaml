# The metric reaches Kubernetes through prometheus-adapter, with the rule in adapter-values.yaml.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: cytomill
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cytomill}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: {name: cytomill_queue_depth}
        # Nearly three waiting for each of a GPU's twelve lanes.
        target: {type: AverageValue, averageValue: "32"}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600

apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cytomill
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: cytomill

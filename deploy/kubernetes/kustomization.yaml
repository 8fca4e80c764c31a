# docs/deployment.md says how to make the secret and the config map. Then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - autoscaler.yaml
images:
  # Push the image to your registry, and give its name here.
  - name: cytomill
    newName: cytomill
    newTag: 0.1.0

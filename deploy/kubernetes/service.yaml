# Headless, so that its name gives every ready pod's address and clients spread their requests. A
# cluster IP would hold each connection to one pod.
apiVersion: v1
kind: Service
metadata:
  name: cytomill
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: cytomill
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9464}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: cytomill
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: cytomill
  strategy:
    # There may be no free GPU for a new pod until an old one has gone.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cytomill
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set CYTOMILL_* variables of its own.
      enableServiceLinks: false
      # For the pause before SIGTERM, --shutdown-seconds, and five seconds to exit.
      terminationGracePeriodSeconds: 140
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: cytomill
      containers:
        - name: server
          image: cytomill
          env:
            - {name: CYTOMILL_BACKEND, value: gpu}
            - {name: CYTOMILL_TOKEN_FILE, value: /etc/cytomill/token}
            # Clients look the Service up again when they reconnect, and so find new pods.
            - {name: CYTOMILL_CONNECTION_SECONDS, value: "60"}
            - {name: CYTOMILL_SHUTDOWN_SECONDS, value: "120"}
            - {name: CYTOMILL_SPOOL_BYTES, value: 60GiB}
            # The server would otherwise count all of the node's cores.
            - name: CYTOMILL_WORKERS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: 8, memory: 16Gi, ephemeral-storage: 64Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          startupProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 50051}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Until the pod's address has left DNS.
            preStop:
              exec:
                command: [sleep, "10"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: spool, mountPath: /var/spool/cytomill}
            - {name: token, mountPath: /etc/cytomill, readOnly: true}
      volumes:
        - name: spool
          emptyDir: {sizeLimit: 64Gi}
        - name: token
          secret: {secretName: cytomill, defaultMode: 0440}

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
            - {name: CYTOMILL_TLS_CERT, value: /etc/cytomill/node.pem}
            - {name: CYTOMILL_TLS_KEY, value: /etc/cytomill/node.key}
            # For the probes. Kubernetes's own gRPC probes cannot use TLS.
            - {name: CYTOMILL_CLIENT_TLS_CA, value: /etc/cytomill/ca.pem}
            # Clients look the Service up again when they reconnect, and so find new pods.
            - {name: CYTOMILL_CONNECTION_SECONDS, value: "60"}
            - {name: CYTOMILL_SHUTDOWN_SECONDS, value: "120"}
            - {name: CYTOMILL_SPOOL_BYTES, value: 60GiB}
            # The server would otherwise count all of the node's cores, as the pod has no limit on them.
            - name: CYTOMILL_WORKERS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          # It has the name in the certificate, for the probes.
          envFrom:
            - configMapRef: {name: cytomill}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: 8, memory: 16Gi, ephemeral-storage: 64Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          startupProbe:
            exec:
              command: [cytomill, status, --health]
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 90
          readinessProbe:
            exec:
              command: [cytomill, status, --health]
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            exec:
              command: [cytomill, status, --health]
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
            - {name: secrets, mountPath: /etc/cytomill, readOnly: true}
      volumes:
        - name: spool
          emptyDir: {sizeLimit: 64Gi}
        - name: secrets
          secret: {secretName: cytomill, defaultMode: 0440}

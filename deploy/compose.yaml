# One GPU node. Run ./make-secrets once, and then: docker compose up -d
services:
  server:
    extends: {file: server.yaml, service: server}
    environment:
      # With `auto`, a node that has lost its GPU would carry on slowly, and nobody would know.
      CYTOMILL_BACKEND: gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, compute, utility]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    logging:
      driver: local

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      # Whoever can reach this port can reach Prometheus's too.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/cytomill.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets: [grafana-password]
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/cytomill.yaml:ro
      - ./grafana/providers.yaml:/etc/grafana/provisioning/dashboards/cytomill.yaml:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    logging:
      driver: local

  loadtest:
    profiles: [loadtest]
    image: cytomill
    pull_policy: never
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    env_file: [secrets/client.env, settings.env]
    environment:
      CYTOMILL_SERVER: server:50051
      CYTOMILL_CLIENT_TOKEN_FILE: /run/secrets/token
    secrets: [token]
    volumes:
      - ./secrets/tls:/run/tls:ro
    tmpfs: [/tmp]
    healthcheck:
      disable: true
    # It waits by itself, because depends_on cannot name a server that compose.cpu.yaml replaces.
    entrypoint:
      - sh
      - -ec
      - |
        for _ in $$(seq 60); do cytomill status --health && break; sleep 2; done
        cytomill-sample /tmp/smear.jpg
        exec cytomill-loadtest /tmp/smear.jpg "$$@"
      - loadtest
    command: [--recipe=edges, --concurrency=64, --seconds=60]

secrets:
  token:
    file: secrets/token
  grafana-password:
    file: secrets/grafana-password

volumes:
  spool:
  prometheus:
  grafana:

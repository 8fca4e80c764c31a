# What the server is with a GPU and without. The compose files extend it.
services:
  server:
    image: cytomill
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    # The server takes up to --shutdown-seconds, and five more.
    stop_grace_period: 40s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    env_file: [secrets/client.env, settings.env]
    environment:
      CYTOMILL_MODELS: /etc/cytomill/models
      CYTOMILL_TOKEN_FILE: /run/secrets/token
      CYTOMILL_CLIENT_TOKEN_FILE: /run/secrets/token
    secrets: [token]
    volumes:
      - spool:/var/spool/cytomill
      - ./models:/etc/cytomill/models:ro
      - ./secrets/tls:/run/tls:ro
    tmpfs: [/tmp]
    ports: ["50051:50051"]
    logging:
      driver: local

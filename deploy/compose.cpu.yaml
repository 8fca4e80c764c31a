# With no GPU: docker compose -f compose.yaml -f compose.cpu.yaml up -d
#
# Older versions of Compose cannot take a reservation away, so this sets the whole service aside.
services:
  server:
    profiles: [gpu]

  server-cpu:
    extends: {file: server.yaml, service: server}
    environment:
      CYTOMILL_BACKEND: cpu
    networks:
      default:
        aliases: [server]

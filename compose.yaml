# Sideboard on one machine: MariaDB, Redis, the backend, and a sample room with its sidecar.
# docs/kubernetes.md shows how to start it.
name: sideboard

x-sideboard: &sideboard
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  mariadb:
    image: mariadb:10.11
    restart: unless-stopped
    environment:
      MARIADB_DATABASE: sideboard
      MARIADB_USER: sideboard
      MARIADB_PASSWORD: ${SQL_PASSWORD:?run make .env to generate the passwords}
      MARIADB_RANDOM_ROOT_PASSWORD: "1"
      MARIADB_ROOT_HOST: localhost
    volumes: [sql:/var/lib/mysql]
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 2s
      retries: 60

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --save, ""]

  backend:
    <<: *sideboard
    command: [backend, "--listen=:7710", "--ops-listen=:7711", --boards=/etc/sideboard/boards.yaml]
    environment:
      SIDEBOARD_DB: mysql://sideboard:${SQL_PASSWORD}@mariadb:3306/sideboard
      SIDEBOARD_REDIS: redis://redis:6379
      SIDEBOARD_SERVICE_TOKEN: ${SIDEBOARD_SERVICE_TOKEN:?run make .env to generate the tokens}
      SIDEBOARD_ADMIN_TOKEN: ${SIDEBOARD_ADMIN_TOKEN:?run make .env to generate the tokens}
    volumes: [./charts/sideboard/files/demo-boards.yaml:/etc/sideboard/boards.yaml:ro]
    ports: ["127.0.0.1:7710:7710"]
    depends_on:
      mariadb: {condition: service_healthy}
      redis: {condition: service_started}

  sidecar:
    <<: *sideboard
    # The room calls the loopback port freely. The host's calls arrive on the other, and need the service token.
    command: [proxy, "--listen=127.0.0.1:7700", "--listen=:7702", "--ops-listen=:7701"]
    environment:
      SIDEBOARD_BACKEND: http://backend:7710
      SIDEBOARD_REDIS: redis://redis:6379
      SIDEBOARD_SERVICE_TOKEN: ${SIDEBOARD_SERVICE_TOKEN}
    ports: ["127.0.0.1:7700:7702"]
    depends_on: [backend]

  room:
    image: curlimages/curl:8.11.1
    restart: unless-stopped
    # One network namespace for the two, as in a pod.
    network_mode: service:sidecar
    entrypoint: [sh, /demo-room.sh]
    environment:
      SIDECAR: http://127.0.0.1:7700
    volumes: [./charts/sideboard/files/demo-room.sh:/demo-room.sh:ro]

volumes:
  sql:

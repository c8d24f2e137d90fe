# A lab's server. docs/reference/docker.md has the commands, and .env.example the settings.
name: cti

x-contained: &contained
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]
  logging:
    driver: local

x-cti: &cti
  <<: *contained
  image: cti
  pull_policy: never
  init: true
  env_file: .env
  environment:
    CTI_URL: ${CTI_URL:?Set it in .env to the address that people open}
    CTI_DATABASE_URL: postgresql://cti:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/cti
    CTI_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
  volumes:
    - repository:/repository
    # With these locks, the containers on a host time one kernel at a time.
    - locks:/locks
    # No name, so that each container has its own.
    - /cache

x-worker: &worker
  <<: *cti
  command: [worker]
  depends_on:
    web: {condition: service_healthy}
  mem_limit: ${WORKER_MEMORY:-8g}
  pids_limit: 4096
  healthcheck:
    test: [CMD, cti-entry, health, worker]
    # Seldom, since the check shares the processor with the kernels that are timed.
    interval: 60s
    timeout: 30s
    start_period: 120s

services:
  web:
    <<: *cti
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [web]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    networks: [inside, outside]
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]
    mem_limit: ${WEB_MEMORY:-4g}
    pids_limit: 1024
    healthcheck:
      test: [CMD, cti-entry, health, web]
      interval: 15s
      timeout: 15s
      start_period: 120s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: cti:cuda
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {CUDA: "yes"}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu, compute, utility]}

  postgres:
    <<: *contained
    image: postgres:17-bookworm
    user: postgres
    environment:
      POSTGRES_USER: cti
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    shm_size: 256m
    mem_limit: 4g
    pids_limit: 512
    healthcheck:
      # Over TCP, on which the server that only makes the database does not listen.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cti]
      interval: 10s
      timeout: 5s
      start_period: 60s

  redis:
    <<: *contained
    image: redis:7-bookworm
    user: redis
    # It keeps nothing: a job is a row, and workers look for those too.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    mem_limit: 256m
    pids_limit: 64
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 10s
      timeout: 5s

networks:
  inside:
    internal: true
  outside:

volumes:
  repository:
  locks:
  database:

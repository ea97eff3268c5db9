# Airflow on PostgreSQL, and a Spark cluster. See docs/airflow.md.
name: m3rec

x-m3rec: &m3rec
  build: {context: .., dockerfile: docker/Dockerfile}
  image: m3rec
  pull_policy: build
  init: true
  restart: unless-stopped
  # Mounted at the same path as on the host, because a game file can contain absolute paths.
  volumes:
    - ${GAME_FOLDER:?set it to the absolute path of the directory that contains game.yaml}:${GAME_FOLDER}

services:
  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it, for example to the output of `openssl rand -hex 16`}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s

  airflow:
    <<: *m3rec
    command: [m3rec, airflow, "${GAME_FOLDER}/game.yaml", --host, 0.0.0.0]
    environment:
      AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD}@postgres/airflow
    ports:
      - 127.0.0.1:8080:8080
    stop_grace_period: 90s
    depends_on:
      postgres: {condition: service_healthy}
      spark-master: {condition: service_started}

  spark-master:
    <<: *m3rec
    command:
      [spark-class, org.apache.spark.deploy.master.Master, --host, spark-master, --port, "7077"]
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false

  spark-worker:
    <<: *m3rec
    command:
      [spark-class, org.apache.spark.deploy.worker.Worker, --work-dir, /tmp/work, "spark://spark-master:7077"]
    deploy: {replicas: 2}
    depends_on: [spark-master]

volumes:
  postgres:

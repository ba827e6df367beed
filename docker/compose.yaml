# Airflow, Postgres, a Spark master and two workers, and MinIO, for trying amble on one machine.
#   docker/make-secrets.sh && docker compose -f docker/compose.yaml up --build
name: amble

x-storage: &storage
  AWS_ACCESS_KEY_ID: amble
  AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?run docker/make-secrets.sh}
  AWS_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-amble: &amble
  build: {context: .., dockerfile: docker/Dockerfile}
  restart: unless-stopped

x-airflow: &airflow
  <<: *amble
  environment:
    <<: *storage
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run docker/make-secrets.sh}@postgres/airflow
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-api:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run docker/make-secrets.sh}
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run docker/make-secrets.sh}
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_SECRET:?run docker/make-secrets.sh}
    AIRFLOW_CONN_SPARK: '{"conn_type": "spark", "host": "spark://spark-master:7077"}'
  volumes:
    - airflow:/var/lib/airflow
    - ./conf:/opt/amble/conf:ro
  depends_on:
    airflow-database: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-secrets.sh}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s
      retries: 20

  minio:
    image: ${MINIO_IMAGE:-minio/minio:RELEASE.2025-04-22T22-12-26Z}
    restart: unless-stopped
    command: server /data --console-address :9001
    environment:
      MINIO_ROOT_USER: amble
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?run docker/make-secrets.sh}
    volumes: [minio:/data]
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:9001:9001"]

  example-data:
    <<: *amble
    restart: on-failure:10  # Until MinIO answers.
    command: python /opt/upload_example.py http://minio:9000
    environment: *storage
    volumes: [./upload_example.py:/opt/upload_example.py:ro]
    depends_on: [minio]

  spark-master:
    <<: *amble
    command: spark-class org.apache.spark.deploy.master.Master --host spark-master
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    ports: ["127.0.0.1:8081:8080"]

  spark-worker:
    <<: *amble
    command: >-
      spark-class org.apache.spark.deploy.worker.Worker spark://spark-master:7077
      --cores 2 --memory 2g --work-dir /tmp/spark-work
    environment:
      <<: *storage
      SPARK_WORKER_OPTS: -Dspark.worker.cleanup.enabled=true -Dspark.worker.cleanup.appDataTtl=3600
    deploy: {replicas: 2}
    depends_on: [spark-master]

  airflow-database:
    <<: *airflow
    restart: "no"
    command: airflow db migrate
    depends_on:
      postgres: {condition: service_healthy}

  airflow-api:
    <<: *airflow
    command: airflow api-server
    ports: ["127.0.0.1:8080:8080"]

  airflow-dag-processor:
    <<: *airflow
    command: airflow dag-processor

  # It runs the tasks, and so Spark's drivers. Their logs reach the UI through the volume.
  airflow-scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs

volumes:
  airflow:
  minio:
  postgres:

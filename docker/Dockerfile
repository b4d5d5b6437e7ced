# From the project's folder: docker build --file docker/Dockerfile [--build-arg DEVICE=cuda] --tag threadtone .
FROM python:3.11-slim-bookworm AS build
ARG DEVICE=cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/threadtone/bin:$PATH
RUN python -m venv /opt/threadtone
WORKDIR /source

# PyPI's torch carries CUDA's libraries, which are several GB. It has a layer of its own, since it seldom changes.
COPY constraints.txt .
RUN case "$DEVICE" in \
        cpu) pip install --constraint constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch ;; \
        cuda) pip install --constraint constraints.txt torch ;; \
        *) echo "DEVICE must be cpu or cuda." >&2; exit 1 ;; \
    esac
COPY . .
# With torch, since Airflow's tasks and `docker compose run` retrain in this image.
RUN pip install --constraint constraints.txt ".[judge,kafka,postgres,torch]"

FROM python:3.11-slim-bookworm AS threadtone
COPY --from=build /opt/threadtone /opt/threadtone
RUN useradd --uid 10001 --create-home threadtone && install -d -o threadtone /home/threadtone/.cache
USER 10001
WORKDIR /home/threadtone
ENV PATH=/opt/threadtone/bin:$PATH PYTHONUNBUFFERED=1
ENTRYPOINT ["threadtone"]
CMD ["worker"]

# With --target airflow: the same image, and Airflow in an environment of its own.
FROM threadtone AS airflow
USER 0
COPY docker/airflow /opt/airflow
RUN /usr/local/bin/python -m venv /opt/airflow/venv \
    && /opt/airflow/venv/bin/pip install --no-cache-dir --requirement /opt/airflow/requirements.txt \
    && threadtone dags /opt/airflow/dags \
    && install -d -o threadtone /home/threadtone/airflow
USER 10001
ENV AIRFLOW_HOME=/home/threadtone/airflow AIRFLOW__CORE__DAGS_FOLDER=/opt/airflow/dags
ENTRYPOINT ["/opt/airflow/venv/bin/python", "/opt/airflow/serve.py"]
CMD []

# The last stage is the default.
FROM threadtone

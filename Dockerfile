# For an NVIDIA GPU: docker build -t volclass --build-arg ACCELERATOR=cuda .
FROM python:3.11-slim-bookworm

ARG ACCELERATOR=cpu
ARG UID=1000

# The user has the id of the project's owner, which may be in use already, as root's is.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --non-unique --uid "${UID}" volclass \
    && install --directory --owner volclass /project /home/volclass/.cache

ENV PIP_NO_CACHE_DIR=1 \
    DO_NOT_TRACK=true \
    DVC_NO_ANALYTICS=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
    DVC_SITE_CACHE_DIR=/home/volclass/.cache/dvc \
    NUMBA_CACHE_DIR=/home/volclass/.cache/numba

WORKDIR /opt/volclass
COPY requirements.lock ./
# PyPI's torch is the CUDA build, which is gigabytes larger.
RUN if [ "${ACCELERATOR}" != cuda ]; then \
        pip install --constraint requirements.lock --no-deps torch \
            --index-url https://download.pytorch.org/whl/cpu; \
    fi
COPY . .
RUN pip install --constraint requirements.lock ".[cluster,team]"

USER volclass
WORKDIR /project
CMD ["volclass", "--help"]

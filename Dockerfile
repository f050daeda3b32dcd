# Targets: cpu (the default), gpu and proxy. docker-compose.yml builds them; see docs/guides/lab.md.

FROM caddy:2.11-alpine AS proxy
RUN chown -R 1000:1000 /data /config
COPY deploy/Caddyfile /etc/caddy/Caddyfile
USER 1000:1000

FROM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1 \
    GROUPCAP_HOME=/workspace HF_HOME=/models
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 1000 --create-home groupcap \
    && install -d -o groupcap -g groupcap /workspace /models
WORKDIR /home/groupcap
CMD ["groupcap", "--help"]

FROM base AS gpu
# PyTorch runs some CUDA operations with Triton, which compiles C when they are first used.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
RUN pip install torch==2.13.0
# The two Faiss packages install the same module, so one has to go.
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install /wheel/*.whl \
    && pip uninstall --yes faiss-cpu \
    && pip install faiss-gpu==1.15.1
USER 1000:1000

FROM base AS cpu
RUN pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install /wheel/*.whl
USER 1000:1000

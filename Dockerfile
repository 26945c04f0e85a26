# The default target trains and serves. `--target serve` makes a smaller image that only serves.
FROM python:3.11-slim-bookworm AS base


FROM base AS build
# LightGBM needs the OpenMP runtime.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY core core
COPY training training
COPY service service
COPY cli cli
RUN python -m venv /opt/valuer \
    && /opt/valuer/bin/pip install --no-cache-dir -c constraints.txt ".[parquet,postgres]"

# Training the built-in models compiles their kernels too: for any processor, not just this one.
ENV NUMBA_CACHE_DIR=/var/cache/valuer NUMBA_CPU_NAME=generic
RUN /opt/valuer/bin/valuer train --models /models


FROM build AS build-serve
RUN /opt/valuer/bin/pip uninstall --yes lightgbm scikit-learn scipy pandas matplotlib \
    contourpy cycler fonttools kiwisolver narwhals pillow threadpoolctl pip setuptools


FROM base AS runtime
# /store is for a volume, which takes its owner from the folder that it is mounted on.
RUN groupadd --gid 10001 valuer \
    && useradd --uid 10001 --gid 10001 --create-home valuer \
    && install -d -o valuer -g valuer /store
COPY --from=build --chown=10001:10001 /var/cache/valuer /var/cache/valuer
COPY --from=build --chown=10001:10001 /models /models
ENV PATH=/opt/valuer/bin:$PATH NUMBA_CACHE_DIR=/var/cache/valuer NUMBA_CPU_NAME=generic \
    VALUER_MODELS=/models VALUER_HOST=0.0.0.0 VALUER_PORT=8000
WORKDIR /home/valuer
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s \
    CMD ["python", "-c", "import httpx, os; httpx.get(f'http://127.0.0.1:{os.environ[\"VALUER_PORT\"]}/health/ready', trust_env=False).raise_for_status()"]
ENTRYPOINT ["valuer"]
CMD ["serve"]


FROM runtime AS serve
COPY --from=build-serve /opt/valuer /opt/valuer
USER 10001:10001


FROM runtime AS full
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/valuer /opt/valuer
USER 10001:10001

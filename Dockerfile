# docker build --target cpu -t flawline:cpu .
# docker build --target cuda -t flawline:cuda .

FROM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel /source

FROM python:3.11-slim-bookworm AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/flawline flawline
WORKDIR /var/lib/flawline
VOLUME /var/lib/flawline
EXPOSE 8000
# Alive, not ready: a restart brings no camera back.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD curl -fs --noproxy '*' http://127.0.0.1:8000/healthz || curl -fsk --noproxy '*' https://127.0.0.1:8000/healthz || exit 1
ENTRYPOINT ["flawline"]
CMD ["serve", "/etc/flawline/station.toml"]

# CUDA and cuDNN come as wheels, and the NVIDIA Container Toolkit adds the host's driver.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir "$(echo /wheel/*.whl)[gpu]"
USER 10001

FROM base AS cpu
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir /wheel/*.whl
USER 10001

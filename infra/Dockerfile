# Build from the repository's root: docker build -f infra/Dockerfile .
FROM python:3.12.11-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++
RUN python -m venv /opt/firstspin
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY shared shared
COPY services services
# Without this, hnswlib is compiled for the processor that builds the image.
ENV HNSWLIB_NO_NATIVE=1
# Only dinov2 needs PyTorch, which is large.
ARG DESCRIPTOR=cs
RUN --mount=type=cache,target=/root/.cache/pip \
    /opt/firstspin/bin/pip install -c requirements.lock ".$([ "$DESCRIPTOR" != dinov2 ] || echo '[vision]')"

FROM python:3.12.11-slim-bookworm
# implicit's wheels need OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home firstspin \
    && install -d -o firstspin -g firstspin /data
COPY --from=build /opt/firstspin /opt/firstspin
ENV PATH=/opt/firstspin/bin:$PATH FIRSTSPIN_DATA=/data NUMBA_CACHE_DIR=/data/numba HF_HOME=/data/models
USER 10001
WORKDIR /data
ENTRYPOINT ["firstspin"]
CMD ["--help"]

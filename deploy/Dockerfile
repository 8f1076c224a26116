# Build from the repository's root:
#
#   docker build -f deploy/Dockerfile -t skillreg .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /out/ ./cmd/...

# The image needs glibc for ONNX Runtime, which runs the model.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 skillreg \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/skillreg --shell /usr/sbin/nologin skillreg \
    && install --directory --owner skillreg --group skillreg /var/lib/skillreg /var/cache/skillreg
COPY --from=build /out/ /usr/local/bin/

USER 10001:10001
ENV REGISTRYD_DATA_DIR=/var/lib/skillreg \
    REGISTRYD_CACHE_DIR=/var/cache/skillreg \
    REGISTRYD_LISTEN=0.0.0.0:8080 \
    REGISTRYD_GRPC_LISTEN=0.0.0.0:9090

# The model and Postgres are downloaded now, so that a container can start without
# a network and with a read-only root file system.
ARG REGISTRYD_EMBEDDING_MODEL=all-MiniLM-L6-v2-int8
ENV REGISTRYD_EMBEDDING_MODEL=$REGISTRYD_EMBEDDING_MODEL
RUN registryd download

VOLUME /var/lib/skillreg
EXPOSE 8080 9090
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["registryd", "health"]
ENTRYPOINT ["registryd"]

# docker build -t clark .                          a node
# docker build -t clark-runner --target runner .   a runner of sandboxes

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X clark/server.version=${VERSION}" -o /clark ./cmd/clark

# The binaries that the Connect page offers. Name fewer platforms for a quicker build.
FROM build AS release
ARG VERSION=dev
ARG PLATFORMS="linux-amd64 linux-arm64 darwin-amd64 darwin-arm64"
RUN --mount=type=cache,target=/root/.cache/go-build \
    make release VERSION="${VERSION}" PLATFORMS="${PLATFORMS}"

FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data clark \
    && install -d -o clark -g clark -m 0700 /data /credential
ENV CLARK_DATA_DIR=/data
ENTRYPOINT ["clark"]

# People's commands see this image's programs, so add here what they should have.
FROM base AS runner
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap build-essential git htop jq less nodejs npm procps python3 python3-venv ripgrep unzip vim \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /clark /usr/local/bin/clark
USER 10001
CMD ["runner"]

FROM base AS node
COPY --from=build /clark /usr/local/bin/clark
COPY --from=release /src/dist /usr/share/clark/downloads
USER 10001
ENV CLARK_LISTEN=0.0.0.0:8765 CLARK_NO_RUNNER=true CLARK_DOWNLOADS_DIR=/usr/share/clark/downloads
EXPOSE 8765
HEALTHCHECK --interval=5s --start-period=1m CMD ["curl", "-fsS", "http://127.0.0.1:8765/ready"]
CMD ["serve"]

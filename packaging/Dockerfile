# From the repository's root: docker build --file packaging/Dockerfile --tag chat-bridge .

FROM rust:1.95-bookworm AS server
RUN rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN cargo build --release --locked

# The platform package holds the binary itself, which needs no Node.js.
FROM node:22-bookworm-slim AS opencode
ARG OPENCODE_VERSION=1.19.5
WORKDIR /opencode
RUN archive=$(npm pack --silent "opencode-linux-$(node -p process.arch)@${OPENCODE_VERSION}") \
    && tar -xzf "$archive" package/bin/opencode

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git ripgrep tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home chat-bridge \
    && install -d -o chat-bridge -g chat-bridge -m 0700 /data
COPY --from=opencode /opencode/package/bin/opencode /usr/local/bin/opencode
COPY --from=server /source/target/release/chat-bridge /usr/local/bin/chat-bridge

# Mount the folder with chat-bridge.json and opencode.json here.
WORKDIR /etc/chat-bridge
USER 10001:10001
# The home holds the data folder and the agent's login.
ENV HOME=/data WEB_HOST=0.0.0.0 WEB_PORT=3420
VOLUME /data
EXPOSE 3420
HEALTHCHECK --start-period=90s CMD ["sh", "-c", "curl --fail --silent --noproxy '*' http://127.0.0.1:$WEB_PORT/health"]
ENTRYPOINT ["tini", "--", "chat-bridge"]

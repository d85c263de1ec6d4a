# Chat Bridge behind Caddy, with https and a password for each person. docs/installing.md has the steps.
name: chat-bridge

services:
  chat-bridge:
    build:
      context: ../..
      dockerfile: packaging/Dockerfile
    restart: unless-stopped
    env_file: .env
    environment:
      WEB_PUBLIC_URL: https://${CHAT_HOST:?set CHAT_HOST in .env}
    volumes:
      - ./config:/etc/chat-bridge:ro
      - data:/data
    read_only: true
    # OpenCode unpacks libraries there and loads them.
    tmpfs: ["/tmp:exec"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 90s

  caddy:
    image: caddy:2.10
    restart: unless-stopped
    depends_on: [chat-bridge]
    ports: ["80:80", "443:443"]
    environment:
      CHAT_HOST: ${CHAT_HOST}
      PROXY_SECRET: ${PROXY_SECRET:?set PROXY_SECRET in .env}
    volumes:
      - ./caddy:/etc/caddy:ro
      - certificates:/data
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]

volumes:
  data:
  certificates:

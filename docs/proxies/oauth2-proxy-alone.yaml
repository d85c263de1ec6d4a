# Goes with oauth2-proxy-alone.cfg. Only this format can add X-Proxy-Secret. It needs oauth2-proxy 7.14 or later.

server:
  secureBindAddress: 0.0.0.0:443
  tls:
    cert: { fromFile: /etc/ssl/chat/cert.pem }
    key: { fromFile: /etc/ssl/chat/key.pem }

providers:
  - id: company
    provider: oidc
    clientID: chat-bridge
    clientSecret: ${OAUTH2_PROXY_CLIENT_SECRET}
    code_challenge_method: S256
    oidcConfig:
      issuerURL: https://login.example.com
      emailClaim: email
      groupsClaim: groups
      audienceClaims: [aud]

upstreamConfig:
  upstreams:
    - id: chat-bridge
      path: /
      uri: http://127.0.0.1:3420

# Each replaces what the client sent.
injectRequestHeaders:
  - name: X-Proxy-Secret
    values: [{ secretSource: { fromEnv: PROXY_SECRET } }]
  - name: X-Forwarded-User
    values: [{ claimSource: { claim: user } }]
  - name: X-Forwarded-Email
    values: [{ claimSource: { claim: email } }]
  - name: X-Forwarded-Preferred-Username
    values: [{ claimSource: { claim: preferred_username } }]
  - name: X-Forwarded-Groups
    values: [{ claimSource: { claim: groups } }]

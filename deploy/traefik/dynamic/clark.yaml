http:
  routers:
    clark:
      entryPoints: [https]
      rule: Host(`{{ env "CLARK_HOST" }}`)
      service: nodes
      middlewares: [own-request-id]
      tls: { {{ if eq (env "CLARK_CERTIFICATES") "letsencrypt" }}certResolver: letsencrypt{{ end }} }
    runners:
      entryPoints: [runners]
      rule: Path(`/runners/link`)
      service: nodes
      middlewares: [own-request-id]
  middlewares:
    # Clark believes what a trusted proxy calls a request.
    own-request-id:
      headers: { customRequestHeaders: { X-Request-Id: "" } }
  services:
    nodes:
      loadBalancer:
        servers:
          - url: http://node1:8765
          - url: http://node2:8765
        healthCheck: { path: /ready, interval: 2s, timeout: 1900ms }

global: { checkNewVersion: false, sendAnonymousUsage: false }

entryPoints:
  http:
    address: ":80"
    http:
      redirections:
        entryPoint: { to: https, scheme: https }
  https:
    address: ":443"
    transport:
      # The default would cut an upload after a minute.
      respondingTimeouts: { readTimeout: 1h }
  runners: # Not published.
    address: ":8080"

certificatesResolvers:
  letsencrypt:
    acme: { storage: /acme/acme.json, tlsChallenge: {} }

providers:
  file: { directory: /etc/traefik/dynamic }

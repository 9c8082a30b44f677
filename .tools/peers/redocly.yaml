extends:
  - recommended-strict # Warnings fail too.
rules:
  no-server-example.com: off # The document names the server that served it, which in a test is localhost.
  info-license: off # Clark's source names no licence, and the document does not make one up.

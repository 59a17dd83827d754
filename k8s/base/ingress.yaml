# Two hosts, since both services have the path /v1/sites/SITE/readings: one to write, the other to read.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: firedamp
spec:
  tls:
    - secretName: firedamp-tls
      hosts: [firedamp.example, ingest.firedamp.example]
  rules:
    - host: firedamp.example
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: firedamp-reporting-api, port: {name: http}}
    - host: ingest.firedamp.example
      http:
        paths:
          - path: /v1
            pathType: Prefix
            backend:
              service: {name: firedamp-ingest, port: {name: http}}

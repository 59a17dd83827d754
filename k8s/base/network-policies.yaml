# Nothing gets in or out but what is named here. Each overlay adds the way to its servers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-ingress-controller
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ingest, reporting-api]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {firedamp/ingress: allowed}
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-prometheus
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: firedamp}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {firedamp/monitoring: allowed}
      ports: [{port: 8000}]
---
# OPC UA servers and receivers of notifications are named while Firedamp runs, and may be on any port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-the-mine
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ingest, alert-grader]}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}  # where a cloud serves its node's credentials
      ports: [{protocol: TCP}]

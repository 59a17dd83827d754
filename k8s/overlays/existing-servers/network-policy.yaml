# Kafka, TimescaleDB and Redis, in this cluster or on a private network. Narrow it to where yours are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-servers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: firedamp}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {}
        - ipBlock: {cidr: 10.0.0.0/8}
        - ipBlock: {cidr: 172.16.0.0/12}
        - ipBlock: {cidr: 192.168.0.0/16}
      ports: [{port: 9093}, {port: 5432}, {port: 6379}]

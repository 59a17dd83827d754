# For trying Firedamp on kind or minikube: its own servers, and one replica of everything.
namespace: firedamp

resources: [../../base, kafka.yaml, timescaledb.yaml, redis.yaml, network-policies.yaml]

configMapGenerator:
  - name: firedamp
    behavior: merge
    literals: [FIREDAMP_KAFKA_SERVERS=kafka:9092]

patches:
  - path: server.yaml
    target: {kind: StatefulSet}
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
  # The images are loaded into the cluster by hand. Their names belong to nobody that we know in a public registry.
  - target: {kind: Deployment|Job}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/imagePullPolicy, value: Never}

# For servers that you already run. Copy this folder beside itself, and replace each name that ends in `.example`.
namespace: firedamp

resources: [../../base, network-policy.yaml]

images:
  - {name: firedamp, newName: images.example/firedamp, newTag: 0.3.0}
  - {name: firedamp-forecaster, newName: images.example/firedamp-forecaster, newTag: 0.3.0}

configMapGenerator:
  - name: firedamp
    behavior: merge
    literals:
      - FIREDAMP_KAFKA_SERVERS=kafka.example:9093
      - FIREDAMP_KAFKA_CA_FILE=/etc/firedamp/ca/ca.crt
      - FIREDAMP_KAFKA_SASL_MECHANISM=SCRAM-SHA-512

patches:
  - path: certificate-authority.yaml
    target: {kind: Deployment|Job}
  - target: {kind: Ingress}
    patch: |
      - {op: replace, path: /spec/tls/0/hosts, value: [firedamp.mine.example, ingest.mine.example]}
      - {op: replace, path: /spec/rules/0/host, value: firedamp.mine.example}
      - {op: replace, path: /spec/rules/1/host, value: ingest.mine.example}

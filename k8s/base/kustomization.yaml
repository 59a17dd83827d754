# All but the servers and the secrets. Apply an overlay, not this.
namespace: firedamp

resources:
  - namespace.yaml
  - migrate.yaml
  - ingest
  - event-detector
  - risk-scorer
  - dependency-analyzer
  - forecaster
  - alert-grader
  - reporting-api
  - ingress.yaml
  - network-policies.yaml

patches:
  - path: pod.yaml
    target: {kind: Deployment|Job}

configMapGenerator:
  - name: firedamp
    literals:
      # Where the ingress controller's pods may be. Narrow it to your pod network.
      - FIREDAMP_TRUSTED_PROXIES=10.0.0.0/8,100.64.0.0/10,172.16.0.0/12,192.168.0.0/16

images:
  - {name: firedamp, newTag: 0.3.0}
  - {name: firedamp-forecaster, newTag: 0.3.0}

# For the two services that take requests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [service.yaml]
patches:
  # Requests still arrive for a moment after a pod is told to stop.
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/lifecycle, value: {preStop: {sleep: {seconds: 5}}}}

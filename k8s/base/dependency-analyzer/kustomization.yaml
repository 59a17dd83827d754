resources: [../service]
nameSuffix: -dependency-analyzer
labels:
  - {pairs: {app.kubernetes.io/component: dependency-analyzer}, includeSelectors: true}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: firedamp}
      spec:
        template:
          spec:
            containers:
              - name: firedamp
                image: firedamp
                args: [serve, dependency-analyzer]
                resources:
                  requests: {cpu: 100m, memory: 320Mi}
                  limits: {cpu: "2", memory: 1Gi}

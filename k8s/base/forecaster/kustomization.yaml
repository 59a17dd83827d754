resources: [../service]
nameSuffix: -forecaster
labels:
  - {pairs: {app.kubernetes.io/component: forecaster}, includeSelectors: true}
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
                image: firedamp-forecaster
                args: [serve, forecaster]
                resources:
                  requests: {cpu: 100m, memory: 320Mi}
                  limits: {cpu: "2", memory: 2Gi}

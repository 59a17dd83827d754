resources: [../service]
nameSuffix: -risk-scorer
labels:
  - {pairs: {app.kubernetes.io/component: risk-scorer}, includeSelectors: true}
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
                args: [serve, risk-scorer]
                resources:
                  requests: {cpu: 100m, memory: 320Mi}
                  limits: {cpu: "2", memory: 1Gi}

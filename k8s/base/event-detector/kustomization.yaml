resources: [../service]
nameSuffix: -event-detector
labels:
  - {pairs: {app.kubernetes.io/component: event-detector}, includeSelectors: true}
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
                args: [serve, event-detector]
                resources:
                  requests: {cpu: 100m, memory: 256Mi}
                  limits: {cpu: "2", memory: 1Gi}

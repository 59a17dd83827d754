resources: [../service]
components: [../web, ../key]
nameSuffix: -reporting-api
labels:
  - {pairs: {app.kubernetes.io/component: reporting-api}, includeSelectors: true}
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
                args: [serve, reporting-api]
                resources:
                  requests: {cpu: 100m, memory: 256Mi}
                  limits: {cpu: "2", memory: 2Gi}

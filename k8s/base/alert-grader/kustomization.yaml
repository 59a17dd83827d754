resources: [../service]
components: [../key]
nameSuffix: -alert-grader
labels:
  - {pairs: {app.kubernetes.io/component: alert-grader}, includeSelectors: true}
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
                args: [serve, alert-grader]
                resources:
                  requests: {cpu: 100m, memory: 256Mi}
                  limits: {cpu: "2", memory: 1Gi}

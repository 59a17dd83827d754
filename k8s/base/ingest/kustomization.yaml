resources: [../service]
components: [../web]
nameSuffix: -ingest
labels:
  - {pairs: {app.kubernetes.io/component: ingest}, includeSelectors: true}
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
                args: [serve, ingest]
                env:
                  - name: FIREDAMP_SOURCE_LOGINS
                    valueFrom:
                      secretKeyRef: {name: firedamp-sources, key: FIREDAMP_SOURCE_LOGINS, optional: true}
                resources:
                  requests: {cpu: 200m, memory: 384Mi}
                  limits: {cpu: "2", memory: 1Gi}
                volumeMounts:
                  - {name: spool, mountPath: /var/lib/firedamp}
            volumes:
              - {name: spool, emptyDir: {}}

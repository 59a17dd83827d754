# For an overlay's `components`: gives ingest the claim `firedamp-inbox`, which every replica must be able to read.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: firedamp-ingest}
      spec:
        template:
          spec:
            containers:
              - name: firedamp
                env:
                  - {name: FIREDAMP_INBOX_DIR, value: /inbox}
                volumeMounts:
                  - {name: inbox, mountPath: /inbox, readOnly: true}
            volumes:
              - {name: inbox, persistentVolumeClaim: {claimName: firedamp-inbox, readOnly: true}}

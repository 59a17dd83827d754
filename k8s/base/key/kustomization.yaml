# For the services that store and use destinations' secrets.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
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
                env:
                  - name: FIREDAMP_SECRET_KEY
                    valueFrom:
                      # Optional, because alarms must be raised and shown even if the key is lost.
                      secretKeyRef: {name: firedamp-key, key: FIREDAMP_SECRET_KEY, optional: true}

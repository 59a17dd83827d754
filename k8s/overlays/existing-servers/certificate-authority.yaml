# A patch that gives each pod the authority that signed the servers' certificates.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: firedamp
          volumeMounts:
            - {name: ca, mountPath: /etc/firedamp/ca, readOnly: true}
      volumes:
        - {name: ca, secret: {secretName: firedamp-ca}}

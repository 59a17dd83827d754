apiVersion: v1
kind: Service
metadata:
  name: timescaledb
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: timescaledb}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: timescaledb
spec:
  serviceName: timescaledb
  selector:
    matchLabels: {app.kubernetes.io/name: timescaledb}
  template:
    metadata:
      labels: {app.kubernetes.io/name: timescaledb}
    spec:
      securityContext: {runAsUser: 70, runAsGroup: 70, fsGroup: 70}
      containers:
        - name: server
          image: timescale/timescaledb:2.19.3-pg17
          args: [postgres, -c, timescaledb.telemetry_level=off, -c, max_connections=200]
          env:
            - {name: POSTGRES_USER, value: firedamp}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: firedamp-servers, key: POSTGRES_PASSWORD}}
            # Not the volume's top, which belongs to root.
            - {name: PGDATA, value: /var/lib/postgresql/data/firedamp}
          readinessProbe:
            exec: {command: [pg_isready, -h, 127.0.0.1, -U, firedamp]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}

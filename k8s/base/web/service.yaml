apiVersion: v1
kind: Service
metadata:
  name: firedamp
spec:
  selector: {app.kubernetes.io/name: firedamp}
  ports:
    - {name: http, port: 8000, targetPort: http}

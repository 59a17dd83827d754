apiVersion: batch/v1
kind: Job
metadata:
  name: firedamp-migrate
spec:
  backoffLimit: 10  # the servers may still be starting
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {app.kubernetes.io/name: firedamp, app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: Never
      containers:
        - name: firedamp
          image: firedamp
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {cpu: "1", memory: 512Mi}

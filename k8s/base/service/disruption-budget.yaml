apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: firedamp
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: firedamp}

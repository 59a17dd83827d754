apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: firedamp
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: firedamp}
  minReplicas: 2
  maxReplicas: 6  # one for each partition; a seventh would have no sites
  metrics:
    # A stage works on one core at most, so this is about when it needs help, whatever it has requested.
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 500m}
  # Each change moves sites between replicas, so a short backfill must not cause one.
  behavior:
    scaleUp: {stabilizationWindowSeconds: 120}
    scaleDown: {stabilizationWindowSeconds: 900}

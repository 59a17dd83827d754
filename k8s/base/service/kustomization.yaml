# What the seven services have in common. Each adds its name, its command and its size.
resources: [deployment.yaml, autoscaler.yaml, disruption-budget.yaml]

apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skillreg
spec:
  maxUnavailable: 1
  # A database outage makes every pod unready, and must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: skillreg

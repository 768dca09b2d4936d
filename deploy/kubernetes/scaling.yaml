apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  # Only a running worker registers a new version of its skills.
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.skillbus.svc:9090
        # A pack's queue has the pack's name. That of the examples is office.
        query: max(skillbus_router_queue_depth{queue="office"})
        # The worker's --concurrency, so that each step of the deepest queue has a slot.
        threshold: "16"
        # With no router to ask, keep the workers that there are.
        ignoreNullValues: "false"

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: prometheus
    files: [prometheus.yml=prometheus.yaml, alerts.yaml]

# For Compose and for Kubernetes: in both, a service's name gives the address of each replica.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: skillbus
    # A queue's label `namespace` is the skill's. Without this, a target label of
    # that name, as Kubernetes discovery is often set to add, would displace it.
    honor_labels: true
    dns_sd_configs:
      - names: [router, worker]
        type: A
        port: 9464
        refresh_interval: 15s

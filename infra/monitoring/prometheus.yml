# For a Prometheus inside the cluster. The rules need the job's name, the label `component` and this interval.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: firedamp
    scrape_interval: 15s
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [firedamp]}
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: firedamp;http
        action: keep
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        target_label: component
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance

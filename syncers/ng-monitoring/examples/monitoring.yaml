apiVersion: pingcap.com/v1alpha1
kind: TidbCluster
metadata:
  name: basic
spec:
  version: v8.5.0
---
apiVersion: pingcap.com/v1alpha1
kind: TidbNGMonitoring
metadata:
  name: basic
spec:
  clusters:
    - name: basic
  configUpdateStrategy: RollingUpdate
  ngMonitoring:
    version: v8.5.0
    requests:
      storage: 10Gi
    config: |
      [log]
      level = "INFO"

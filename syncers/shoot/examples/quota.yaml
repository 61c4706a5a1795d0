apiVersion: core.gardener.cloud/v1beta1
kind: Quota
metadata:
  name: trial
spec:
  clusterLifetimeDays: 14
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata:
  name: trial-account
secretRef:
  name: trial-account
quotas:
  - name: trial

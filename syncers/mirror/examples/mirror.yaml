apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    mirror.kube-syncer.dev/accept-from: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: endpoints
  namespace: default
  labels:
    shared: 'true'
data:
  payments: https://payments.example.com
---
apiVersion: v1
kind: Secret
metadata:
  name: api-key
  namespace: default
  labels:
    shared: 'true'
stringData:
  key: not-a-real-key
---
apiVersion: mirror.kube-syncer.dev/v1alpha1
kind: Mirror
metadata:
  name: shared
  namespace: default
spec:
  selector:
    matchLabels:
      shared: 'true'
  targets:
    - namespace: shop
    - namespace: shop
      cluster: edge

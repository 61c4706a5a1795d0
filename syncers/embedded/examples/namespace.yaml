apiVersion: v1
kind: Namespace
metadata:
  name: payments
  labels:
    embedded.kube-syncer.dev/team: payments

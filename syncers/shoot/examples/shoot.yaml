apiVersion: v1
kind: ConfigMap
metadata:
  name: audit-policy
data:
  policy: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    rules:
      - level: Metadata
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: playground
  annotations:
    # Maintains it now, without waiting for the window.
    shoot.garden.sapcloud.io/operation: maintain
spec:
  cloudProfileName: aws
  secretBindingName: trial-account
  region: eu-west-1
  kubernetes:
    version: 1.16.9
    kubeAPIServer:
      auditConfig:
        auditPolicy:
          configMapRef:
            name: audit-policy
  provider:
    type: aws
    workers:
      - name: small
        minimum: 1
        maximum: 3
        machine:
          type: m5.large
          image:
            name: coreos
            version: 2135.6.0
  maintenance:
    timeWindow:
      begin: 220000+0100
      end: 230000+0100
    autoUpdate:
      kubernetesVersion: false
      machineImageVersion: true
  hibernation:
    schedules:
      - start: 0 20 * * 1-5
        end: 0 7 * * 1-5
        location: Europe/Berlin

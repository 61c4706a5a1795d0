apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata:
  name: aws
spec:
  type: aws
  kubernetes:
    versions:
      - version: 1.17.0
      - version: 1.16.10
      - version: 1.16.9
        expirationDate: '2020-04-05T01:02:03Z'
  machineImages:
    - name: coreos
      versions:
        - version: 2303.3.0
        - version: 2135.6.0

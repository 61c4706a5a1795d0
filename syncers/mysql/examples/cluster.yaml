apiVersion: mysql.presslabs.org/v1alpha1
kind: MysqlCluster
metadata:
  name: shop
spec:
  replicas: 3
  secretName: shop-credentials
  mysqlConf:
    max-connections: 200
  volumeSpec:
    persistentVolumeClaim:
      resources:
        requests:
          storage: 10Gi

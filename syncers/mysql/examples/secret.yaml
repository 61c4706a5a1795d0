apiVersion: v1
kind: Secret
metadata:
  name: shop-credentials
data:
  # "change-me". The operator adds the credentials that it generates to this Secret.
  ROOT_PASSWORD: Y2hhbmdlLW1l

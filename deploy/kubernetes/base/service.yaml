apiVersion: v1
kind: Service
metadata:
  name: botscreen
spec:
  clusterIP: None
  ports:
    - {name: http, port: 9120, targetPort: http}

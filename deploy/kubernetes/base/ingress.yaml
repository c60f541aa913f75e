# It is for the cluster's default controller. Have that log no query: Hermes Desktop and DevTools clients put tokens there.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: botscreen
spec:
  tls:
    - hosts: [bots.example.com]
      secretName: botscreen-tls
  rules:
    - host: bots.example.com
      http:
        paths:
          # Each group replaces the path. The server takes it as it comes, so nothing is rewritten.
          - path: /
            pathType: Prefix
            backend:
              service:
                name: botscreen
                port: {name: http}

apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: botscreen
  annotations:
    # Hermes Desktop puts the token in the query. With another controller, turn its access log off too.
    nginx.ingress.kubernetes.io/enable-access-log: "false"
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

apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: botscreen
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: botscreen
  policyTypes: [Ingress, Egress]
  ingress:
    # Give this label to the namespaces of the ingress controller and of Prometheus.
    - from:
        - namespaceSelector:
            matchLabels: {botscreen-client: "true"}
      ports:
        - port: http
    # Give this one to the namespaces of agents. With no other credential, an agent's token opens only /agent.
    - from:
        - namespaceSelector:
            matchLabels: {botscreen-agent: "true"}
      ports:
        - port: http
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # A bot's browser gets the internet, but not the cluster, the LAN or the cloud's own services.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]

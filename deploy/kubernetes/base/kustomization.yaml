# One group of bots: one pod, one volume, one token. Each folder in ../groups makes a group of it.
resources:
  - statefulset.yaml
  - service.yaml
  - ingress.yaml
  - networkpolicy.yaml
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: botscreen

resources:
  - ../../base
nameSuffix: -research
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/instance: research
configMapGenerator:
  - name: botscreen
    literals:
      - BOTSCREEN_PUBLIC_URL=https://bots.example.com/research
secretGenerator:
  - name: botscreen
    files: [token]
patches:
  - target: {kind: Ingress}
    patch: |
      - {op: replace, path: /spec/rules/0/http/paths/0/path, value: /research}

resources:
  - ../../base
nameSuffix: -support
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/instance: support
configMapGenerator:
  - name: botscreen
    literals:
      - BOTSCREEN_PUBLIC_URL=https://bots.example.com/support
secretGenerator:
  - name: botscreen
    files: [token]
patches:
  - target: {kind: Ingress}
    patch: |
      - {op: replace, path: /spec/rules/0/http/paths/0/path, value: /support}

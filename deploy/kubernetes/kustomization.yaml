namespace: botscreen
resources:
  - namespace.yaml
  - groups/research
  - groups/support
images:
  # Where you have pushed the image.
  - name: botscreen-desktop
    newName: botscreen-desktop
    newTag: 0.1.0

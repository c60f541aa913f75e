apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: botscreen
spec:
  serviceName: botscreen
  # A screen and its lease live in one pod. To grow, add a group.
  replicas: 1
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: botscreen
          image: botscreen-desktop
          ports:
            - {name: http, containerPort: 9120}
          envFrom:
            - configMapRef: {name: botscreen}
          env:
            - name: BOTSCREEN_TOKEN
              valueFrom:
                secretKeyRef: {name: botscreen, key: token}
          # Unless the kubelet has singleProcessOOMKill, reaching the limit ends every screen and not one tab.
          resources:
            requests: {cpu: 500m, memory: 4Gi}
            limits: {memory: 4Gi}
          readinessProbe:
            httpGet: {path: /api/health, port: http}
            timeoutSeconds: 5
          # A restart ends every screen, so it takes two minutes of silence.
          livenessProbe:
            httpGet: {path: /api/health, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 1Gi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}

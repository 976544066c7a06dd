# History and the overview of all lines. It expects the plant's PostgreSQL under the name `postgres`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: flawline-plant
data:
  plant.toml: |
    mode = "plant"
    host = "0.0.0.0"

    [plant]
    database = "postgresql://flawline@postgres/flawline"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flawline-plant
spec:
  selector:
    matchLabels: { app: flawline-plant }
  template:
    metadata:
      labels: { app: flawline-plant }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: plant
          image: flawline:cpu
          args: [serve, /etc/flawline/plant.toml]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: 250m }
            limits: { memory: 1Gi }
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: { name: flawline-database, key: password }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 1800  # An upgrade may first have to migrate a large database.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          volumeMounts:
            - { name: config, mountPath: /etc/flawline }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: flawline-plant }
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: flawline-plant
spec:
  selector: { app: flawline-plant }
  ports:
    - { name: http, port: 8000 }

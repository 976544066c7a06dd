# One line. For the next, copy this file and replace line-1.
apiVersion: v1
kind: ConfigMap
metadata:
  name: line-1
data:
  station.toml: |
    name = "line-1"
    host = "0.0.0.0"
    data_dir = "/var/lib/flawline/data"

    [recipe]
    model = "/bundles/rings"

    [cameras.top]
    source = "simulator"

    [plant]
    database = "postgresql://flawline@postgres/flawline"
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: line-1
spec:
  serviceName: line-1
  replicas: 1  # A line has one record, and one station that writes it.
  podManagementPolicy: Parallel  # Or a pod that is not ready would hold up the very change that mends it.
  selector:
    matchLabels: { app: flawline, line: line-1 }
  template:
    metadata:
      labels: { app: flawline, line: line-1 }
    spec:
      nodeSelector: { flawline/line: line-1 }  # The machine that the cameras are plugged into.
      hostNetwork: true  # For GigE discovery and streams.
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: first-token
          image: &image flawline:cpu
          command: [sh, -ec]
          args:
            - |
              umask 077
              [ -s first-token ] || flawline token create admin --role engineer --config /etc/flawline/station.toml >first-token
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources: &resources
            limits: { cpu: "4", memory: 4Gi }  # For a GPU: nvidia.com/gpu: 1, and the image flawline:cuda.
          volumeMounts: &mounts
            - { name: data, mountPath: /var/lib/flawline }
            - { name: config, mountPath: /etc/flawline }
            - { name: bundles, mountPath: /bundles, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      containers:
        - name: station
          image: *image
          securityContext: *confined
          resources: *resources
          volumeMounts: *mounts
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: { name: flawline-database, key: password }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 1800  # An upgrade may first have to migrate a large record.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 4
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
      volumes:
        - name: config
          configMap: { name: line-1 }
        - name: bundles
          hostPath: { path: /srv/flawline/bundles, type: Directory }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]  # A local disk: each verdict waits for a sync, and SQLite's WAL can't use NFS.
        resources:
          requests: { storage: 200Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: line-1
spec:
  publishNotReadyAddresses: true  # A station that is not ready still answers `error`, and says why.
  selector: { app: flawline, line: line-1 }
  ports:
    - { name: http, port: 8000 }

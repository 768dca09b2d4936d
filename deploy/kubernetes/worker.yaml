apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No replicas: KEDA sets them, and each apply would undo that.
  # /healthz answers once NATS is reached, a moment before the worker takes work.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: worker}
    spec:
      # A worker gives running steps 25 seconds, and their reports 3 more.
      terminationGracePeriodSeconds: 40
      containers:
        - name: worker
          image: skillbus
          args: [skillworker, --skills, "builtin:office", --concurrency, "16"]
          envFrom:
            - secretRef: {name: pack-office}
          env:
            - {name: NATS_URL, value: "nats://nats:4222"}
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: skillbus, key: OPENAI_API_KEY, optional: true}
            - {name: SKILLBUS_METRICS, value: "0.0.0.0:9464"}
          ports:
            - {name: metrics, containerPort: 9464}
          # The port opens once NATS has been reached.
          startupProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 3
          # Not /healthz: it fails while NATS is away, which a restart would not mend.
          livenessProbe:
            tcpSocket: {port: metrics}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# Prometheus finds each pod by this name.
apiVersion: v1
kind: Service
metadata:
  name: worker
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: worker}
  ports:
    - {name: metrics, port: 9464}

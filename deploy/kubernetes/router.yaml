apiVersion: apps/v1
kind: Deployment
metadata:
  name: router
spec:
  replicas: 2
  # A new router gives workers up to five seconds to register before it takes requests.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: router}
  template:
    metadata:
      labels: {app.kubernetes.io/name: router}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: router}
      containers:
        - name: router
          image: skillbus-with-encoder
          args: [router, --config, /etc/skillbus/skillbus.yaml]
          envFrom:
            - secretRef: {name: router}
          env:
            - {name: NATS_URL, value: "nats://nats:4222"}
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: skillbus, key: OPENAI_API_KEY, optional: true}
            - {name: SKILLBUS_METRICS, value: "0.0.0.0:9464"}
            - {name: SKILLBUS_TRACE_KEY, value: /etc/trace-key/trace.key}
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
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/skillbus, readOnly: true}
            - {name: trace-key, mountPath: /etc/trace-key, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: router}
        - name: trace-key
          secret: {secretName: trace-key, defaultMode: 288} # 0440
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# Prometheus finds each pod by this name.
apiVersion: v1
kind: Service
metadata:
  name: router
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: router}
  ports:
    - {name: metrics, port: 9464}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: router
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: router}

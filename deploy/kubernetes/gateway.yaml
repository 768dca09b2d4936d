apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  # The API and the console take any number. An MCP client must keep to one pod.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gateway}
    spec:
      containers:
        - name: gateway
          image: skillbus
          args: [skillbus, gateway, --http, "0.0.0.0:8080"]
          envFrom:
            - secretRef: {name: caller-default}
          env:
            - {name: NATS_URL, value: "nats://nats:4222"}
            - {name: SKILLBUS_METRICS, value: "0.0.0.0:9464"}
            - name: SKILLBUS_TOKEN
              valueFrom:
                secretKeyRef: {name: skillbus, key: SKILLBUS_TOKEN}
            - name: SKILLBUS_AGENT_TOKEN
              valueFrom:
                secretKeyRef: {name: skillbus, key: SKILLBUS_AGENT_TOKEN}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          # The port opens once NATS has been reached.
          startupProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: metrics}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/name: gateway}
  ports:
    - {name: http, port: 8080}

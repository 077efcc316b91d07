# A LiteLLM proxy that follows the operator's model list with no restart, through the chart's callback.
# See docs/serving.md.
# The Secret litellm holds LITELLM_MASTER_KEY, and the variables that the catalog's litellm.apiKeys name.
apiVersion: v1
kind: ConfigMap
metadata:
  name: litellm
  namespace: litellm
data:
  config.yaml: |
    include: [models.yaml]
    litellm_settings:
      callbacks: [prometheus, tiergate_callback.follower]
    general_settings:
      master_key: os.environ/LITELLM_MASTER_KEY
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: litellm
  namespace: litellm
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: litellm}
  template:
    metadata:
      labels: {app: litellm}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      containers:
        - name: litellm
          image: registry.example.com/litellm:1.108.22 # Your copy of LiteLLM's image. The callback needs this version.
          args: [--config=/etc/litellm/config.yaml, --port=4000]
          envFrom:
            - secretRef: {name: litellm}
          ports:
            - {name: http, containerPort: 4000}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          readinessProbe:
            httpGet: {path: /health/readiness, port: http}
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: config, mountPath: /etc/litellm}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: litellm}
              - configMap: {name: tiergate-models}
              - configMap: {name: tiergate-models-callback}
---
apiVersion: v1
kind: Service
metadata:
  name: litellm
  namespace: litellm
spec:
  selector: {app: litellm}
  ports:
    - {name: http, port: 80, targetPort: http}

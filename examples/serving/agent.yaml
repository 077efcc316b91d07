# A small agent that follows the AgentTier mcc-classifier. See docs/serving.md.
# POST it a text, and it returns the model's reply. It needs only Python, so the tiergate image will do.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mcc-classifier-code
  namespace: payments
data:
  agent.py: |
    import json
    import os
    import signal
    import threading
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from urllib.request import Request, urlopen


    def ask(text):
        parameters = json.loads(os.environ["MODEL_PARAMETERS"])
        body = {name: value for name, value in parameters.items() if value is not None}
        body |= {"model": os.environ["MODEL"], "messages": [{"role": "user", "content": text}]}
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get("MODEL_API_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        url = os.environ["MODEL_BASE_URL"].rstrip("/") + "/chat/completions"
        with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=30) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]


    class Agent(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self):
            self.reply(200, {"model": os.environ["MODEL"]})

        def do_POST(self):
            text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            try:
                self.reply(200, {"model": os.environ["MODEL"], "reply": ask(text)})
            except OSError as error:
                self.reply(502, {"error": str(error)})

        def reply(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())


    with ThreadingHTTPServer(("", 8080), Agent) as server:
        server.daemon_threads = False  # Requests in flight are answered before it exits.
        signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=server.shutdown).start())
        server.serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcc-classifier
  namespace: payments
  labels:
    tiergate.dev/agent: mcc-classifier # Restart it when this agent's model changes.
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: mcc-classifier}
  template:
    metadata:
      labels: {app: mcc-classifier}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: localhost/tiergate:0.3.0
          command: [python3, /code/agent.py]
          envFrom:
            - configMapRef: {name: mcc-classifier-model}
          env:
            - name: MODEL_API_KEY
              valueFrom:
                secretKeyRef: {name: llm, key: apiKey, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            preStop: # It serves on until every node has taken it out of the Service.
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - name: code
          configMap: {name: mcc-classifier-code}
---
apiVersion: v1
kind: Service
metadata:
  name: mcc-classifier
  namespace: payments
spec:
  selector: {app: mcc-classifier}
  ports:
    - {name: http, port: 80, targetPort: http}

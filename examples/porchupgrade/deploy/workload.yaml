apiVersion: apps/v1
kind: Deployment
metadata:
  name: porchupgrade
  namespace: porchupgrade
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: porchupgrade
  template:
    metadata:
      labels:
        app.kubernetes.io/name: porchupgrade
    spec:
      serviceAccountName: porchupgrade
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: controller
        # Build this from the Dockerfile, and push it where the cluster can pull it.
        image: registry.example.com/porchupgrade:dev
        # To hold every package to guardrails, add --guardrails-configmap=guardrails.
        args:
        - controller
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:8081
        ports:
        - name: metrics
          containerPort: 8080
        - name: health
          containerPort: 8081
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        env:
        - name: XDG_CACHE_HOME
          value: /cache
        volumeMounts:
        - name: cache
          mountPath: /cache
      volumes:
      - name: cache
        emptyDir: {}

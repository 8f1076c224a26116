apiVersion: apps/v1
kind: Deployment
metadata:
  name: skillreg
  labels:
    app.kubernetes.io/name: skillreg
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: skillreg
  # Before an upgrade that changes the schema, scale to zero: old and new pods must not overlap.
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: skillreg
    spec:
      automountServiceAccountToken: false
      # Links to a service named skillreg would define SKILLREG_* variables, which skillctl reads.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: skillreg
      containers:
        - name: registryd
          image: skillreg
          env:
            - name: REGISTRYD_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: skillreg
                  key: database-url
            # A token that the daemon made would vanish with its pod.
            - name: REGISTRYD_ADMIN_TOKEN
              valueFrom:
                secretKeyRef:
                  name: skillreg
                  key: admin-token
            # Services go on sending to a pod for a moment after it is told to stop.
            - name: REGISTRYD_SHUTDOWN_DELAY
              value: 5s
            - name: REGISTRYD_LOG_FORMAT
              value: json
            # Keep this about 300 MiB below the memory limit, because the model lives outside Go's heap.
            - name: GOMEMLIMIT
              value: 1200MiB
          ports:
            - name: http
              containerPort: 8080
            - name: grpc
              containerPort: 9090
          # Unlike an httpGet probe, these commands work with TLS on or off.
          # The liveness probe passes from the start, even during a long migration.
          livenessProbe:
            exec:
              command: [registryd, health, --live]
            timeoutSeconds: 5
          readinessProbe:
            exec:
              command: [registryd, health]
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          resources:
            requests:
              cpu: "1"
              memory: 512Mi
            limits:
              cpu: "2"
              memory: 1536Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/skillreg
            - name: tmp
              mountPath: /tmp
      volumes:
        # A new pod rebuilds its search index from the database. With a lasting volume
        # for each replica, a very large registry starts faster.
        - name: data
          emptyDir: {}
        - name: tmp
          emptyDir: {}

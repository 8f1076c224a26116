apiVersion: v1
kind: Service
metadata:
  name: skillreg
  labels:
    app.kubernetes.io/name: skillreg
spec:
  selector:
    app.kubernetes.io/name: skillreg
  ports:
    - name: http
      port: 8080
      targetPort: http
    - name: grpc
      port: 9090
      targetPort: grpc
      appProtocol: kubernetes.io/h2c

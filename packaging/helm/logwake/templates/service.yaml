# It has no address of its own, since each replica has its own metrics and page.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-logwake
  labels: {{- include "logwake.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "logwake.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 9187, targetPort: http}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-logwake
  labels: {{- include "logwake.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "logwake.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "logwake.labels" . | nindent 8 }}
      annotations:
        # Logwake reads its configuration once, so a new one needs new pods.
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "logwake.labels" . | nindent 14 }}
      containers:
        - name: logwake
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args:
            - run
            - --config=/etc/logwake/pipeline.yml
            - --listen=0.0.0.0:9187
            - --log-format=json
            {{- if eq .Values.mode "standby" }}
            - --standby
            {{- end }}
          env:
            - {name: XDG_CACHE_HOME, value: /var/cache/logwake}
            {{- if .Values.caConfigMap }}
            - {name: SSL_CERT_FILE, value: /etc/logwake-ca/ca.crt}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.secretName }}
          envFrom:
            - secretRef: {name: {{ . | quote }}}
          {{- end }}
          ports:
            - {name: http, containerPort: 9187}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/logwake, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /var/cache/logwake}
            {{- if .Values.caConfigMap }}
            - {name: ca, mountPath: /etc/logwake-ca, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name }}-logwake}}
        - {name: tmp, emptyDir: {}}
        - {name: cache, emptyDir: {}}
        {{- with .Values.caConfigMap }}
        - {name: ca, configMap: {name: {{ . | quote }}}}
        {{- end }}

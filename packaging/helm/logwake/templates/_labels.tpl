{{- define "logwake.labels" -}}
app.kubernetes.io/name: logwake
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

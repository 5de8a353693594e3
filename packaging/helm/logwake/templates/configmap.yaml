{{- $source := dig "source" "url" "" .Values.config | required "set config.source.url" }}
{{- /* A URL that is wholly a variable could be either. */}}
{{- if not (hasPrefix "${" $source) }}
{{- if ne (hasPrefix "kafka://" $source) (eq .Values.mode "workers") }}
{{- fail "a kafka:// source takes mode: workers, and any other takes mode: standby" }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-logwake
  labels: {{- include "logwake.labels" . | nindent 4 }}
data:
  pipeline.yml: | {{- toYaml .Values.config | nindent 4 }}

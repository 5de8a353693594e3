# standby: one replica runs the pipeline, and the others wait to take over.
# workers: all replicas share the topics of a kafka:// source.
mode: standby
replicas: 2

# Built from packaging/Dockerfile. The tag defaults to the chart's appVersion.
image:
  repository: logwake
  tag: ""
imagePullSecrets: []

# The pipeline, as in a configuration file. Write ${NAME} for each secret.
config: {}
# A Secret whose keys become those variables.
secretName: ""
env: []

# A ConfigMap whose key ca.crt holds the authorities to trust, in place of the image's.
caConfigMap: ""

serviceAccountName: ""
podAnnotations: {}
resources:
  requests:
    cpu: 500m
    memory: 512Mi

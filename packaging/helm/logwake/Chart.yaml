apiVersion: v2
name: logwake
description: One Logwake pipeline, as an active process with standbys or as Kafka workers
version: 0.1.0
appVersion: 0.1.0

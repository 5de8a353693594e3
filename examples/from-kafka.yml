# A mirror of the topics that start with "shop". Start it several times to share out the topics.
source:
  url: kafka://localhost:9092/shop
sink:
  url: postgresql://localhost/warehouse
  namespace: raw

# Each table's changes in a topic shop.SCHEMA.TABLE, as Debezium would publish them.
name: shop
source:
  url: postgresql://localhost/shop
sink:
  url: kafka://localhost:9092
  partitions: 6
  properties:
    compression.type: zstd

# Every collection of `shop`, those created later too, into the schema `shop`.
source:
  url: mongodb://localhost/shop?replicaSet=rs0
sink:
  url: postgresql://localhost/warehouse

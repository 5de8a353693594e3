# Every change to `orders`, as JSON Lines in changes/shop.orders/. A file is final after 64 MiB or five minutes.
source:
  url: mongodb://localhost/shop?replicaSet=rs0
sink:
  url: file:changes
  roll_size: 64MiB
  roll_interval: 5m
tables: [orders]

# A standalone server, with only the paid orders and two of their fields.
source:
  url: mongodb://localhost/shop
  read: poll
  poll:
    cursor: updatedAt
    reconcile_every: 5m
sink:
  url: postgresql://localhost/warehouse
tables:
  - users
  - name: orders
    filter: {status: {$in: [paid, sent]}}
    projection: {status: 1, total: 1}

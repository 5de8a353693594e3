# Into a REST catalog that takes OAuth2 client credentials, and hands out the keys to its storage.
source:
  url: postgresql://logwake@db1/shop
sink:
  url: iceberg+https://catalog.example.com/api/catalog?warehouse=lake
  format_version: 3
  catalog:
    client_id: logwake
    client_secret: ${CATALOG_SECRET}
    scope: PRINCIPAL_ROLE:ALL
tables:
  - name: orders
    partition_by: [month(placed_at)]

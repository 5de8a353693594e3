# Into AWS Glue's Iceberg catalog, with the keys that AWS's own tools would use. The warehouse is the account's id.
source:
  url: postgresql://logwake@db1/shop
sink:
  url: iceberg+https://glue.eu-west-1.amazonaws.com/iceberg?warehouse=123456789012
  location: s3://my-bucket/lake
  namespace: shop
  catalog:
    sigv4: {service: glue, region: eu-west-1}
  s3: {region: eu-west-1}

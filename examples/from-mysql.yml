# One MySQL or MariaDB database, over verified TLS, into PostgreSQL.
source:
  url: mysql://logwake:${SOURCE_PASSWORD}@db1/shop?ssl-ca=ca.pem
sink:
  url: postgresql://localhost/warehouse
tables:
  - "*"
  - name: orders
    where: placed_at >= DATE '2026-01-01'

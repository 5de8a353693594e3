# The schema `public` of a PostgreSQL database, into the schema `app` of another.
source:
  url: postgresql://logwake:${SOURCE_PASSWORD}@db1/shop?sslmode=verify-full&sslrootcert=system
sink:
  url: postgresql://localhost/warehouse
  namespace: app
tables:
  - "public.*"
  - "!public.sessions"
  - name: users
    key: [email]          # Takes REPLICA IDENTITY FULL, or an identity index that has this column.
    exclude: [password]

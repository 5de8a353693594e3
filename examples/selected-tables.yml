# Some collections, into the schema `raw`, with one renamed and its secrets left behind.
name: shop
source:
  url: mongodb://app:${MONGO_PASSWORD}@db1,db2,db3/shop?replicaSet=rs0&tls=true
sink:
  url: postgresql://logwake:${POSTGRES_PASSWORD}@warehouse/analytics?sslmode=verify-full&sslrootcert=system
  namespace: raw
tables:
  - orders
  - "events_*"
  - "!events_debug"
  - name: users
    as: customers
    where: country = 'NL' AND age >= 18
    exclude: [password, cards.number]
    types:
      age: bigint
      balance: numeric(12,2)

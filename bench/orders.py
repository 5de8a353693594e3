"""A PostgreSQL table of orders, and changes to it."""

from lab.postgres import Connection

TABLE = """CREATE TABLE orders (
    id bigint PRIMARY KEY, customer_id integer, status text, total numeric(12,2), quantity smallint,
    weight double precision, paid boolean, reference uuid, note text, placed_at timestamptz)"""

ROWS = """INSERT INTO orders
    SELECT n, n * 7919 % 100000, (ARRAY['new', 'paid', 'shipped'])[n % 3 + 1], n * 31 % 100000 / 100.0,
           n % 9 + 1, n % 5000 / 8.0, n % 3 > 0, md5(n::text)::uuid, 'leave it at door ' || n % 1000,
           timestamptz '2026-01-01Z' + n * interval '1.001 s'
    FROM generate_series({first}::bigint, {last}) n"""

SUMMARY = "SELECT count(*), sum(hashtext(orders::text)) FROM orders"


def load(connection: Connection, count: int) -> None:
    connection.execute(TABLE)
    connection.execute(ROWS.format(first=1, last=count))
    connection.execute("VACUUM ANALYZE orders")


def change(connection: Connection, count: int, loaded: int) -> None:
    """In transactions of five inserts, four updates and a delete. The last two pick among the loaded rows."""
    pick = f"(SELECT id FROM orders WHERE id >= (SELECT (random() * {loaded})::bigint) ORDER BY id LIMIT 1)"
    update = f"UPDATE orders SET status = 'returned', total = total + 1 WHERE id = {pick};"
    connection.execute("SET synchronous_commit = off")
    connection.execute(f"""DO $$ DECLARE top bigint := (SELECT max(id) FROM orders); BEGIN
        FOR turn IN 1..{count // 10} LOOP
            {update * 4}
            DELETE FROM orders WHERE id = {pick};
            {ROWS.format(first="top + 1", last="top + 5")};
            top := top + 5;
            COMMIT;
        END LOOP; END $$""")

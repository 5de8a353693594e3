def rows(keys):
    return [{"id": key, "value": key, "note": f"row {key}"} for key in keys]


def filled(pair, table="t", count=10):
    pair.source.create(table)
    pair.source.insert(table, rows(range(count)))

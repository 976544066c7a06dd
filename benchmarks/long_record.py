"""A month's record of ten million inspections, made inside SQLite."""

import time

from service.history.database import DATABASE, open_database
from service.history.tallies import tally_up

INSPECTIONS, DAYS = 10_000_000, 30
AT_ONCE = 250_000

# 94.8% pass, 5% are rejected and 0.2% are errors. One pass in 95 has a tolerated defect, and one in 100 an image.
# Half of the parts have serial numbers, and half ride on 200 pallets. One defect in 2,000 is a crack.
PARTS = """
    CREATE TEMP TABLE parts AS
    WITH RECURSIVE numbers(n) AS (SELECT :first UNION ALL SELECT n + 1 FROM numbers WHERE n < :last),
    drawn AS MATERIALIZED (
        SELECT n, :start_us + n * :step_us AS us, abs(random()) % 1000 AS fate, abs(random()) AS luck FROM numbers
    )
    SELECT n, us, printf('%014x%010x', us, luck % 1099511627776) AS id,
        iif(n % 2, printf('SN%09d', n), printf('pallet %d', n / 2 % 200)) AS part_id,
        CASE WHEN fate < 50 THEN 'reject' WHEN fate < 52 THEN 'error' ELSE 'pass' END AS verdict,
        printf('rings@%012d', n / 400000 % 4) AS recipe,
        printf('%s.%06d', datetime(us / 1000000, 'unixepoch'), us % 1000000) AS at,
        printf('L%d', n / 5000) AS lot, printf('O%d', n / 100000) AS "order",
        CASE WHEN fate >= 990 THEN 'stain' WHEN fate >= 50 THEN NULL WHEN luck % 2000 = 0 THEN 'crack'
            ELSE json_extract('["dent", "dent", "scratch", "chip", "pit", "stain"]', printf('$[%d]', luck % 6))
        END AS label,
        iif(luck / 7 % 2, 'top', 'side') AS camera, luck / 11 % 360 AS x, luck / 4001 % 360 AS y,
        fate < 52 OR luck % 1099511627776 < 10995116277 AS has_image, 2 + luck % 3000 / 1000.0 AS latency_ms
    FROM drawn
"""
INSPECTIONS_OF_PARTS = """
    INSERT INTO inspections (id, part_id, verdict, recipe, created_at, arrived_us, lot, "order", reinspection, answer)
    SELECT id, part_id, verdict, recipe, at, us, lot, "order", 0, printf(
        '{"id":"%s","part_id":"%s","verdict":"%s","reject":%s,"cause":%s,"reasons":[%s],"defects":[%s],'
        || '"views":[{"name":"%s","width":384,"height":384,"image":%s,"brightness":91.4}],"recipe":"%s",'
        || '"model":"rings@0b0c7f9feb8a","reinspection":false,"challenge":false,"lot":"%s","order":"%s",'
        || '"metadata":{},"latency_ms":%.3f,"created_at":"%sZ"}',
        id, part_id, verdict, iif(verdict = 'pass', 'false', 'true'),
        CASE verdict WHEN 'pass' THEN 'null' WHEN 'reject' THEN '"defect"' ELSE '"timeout"' END,
        iif(verdict = 'reject', printf('"%s 28.3 px, none allowed"', label), ''),
        iif(label IS NULL, '', printf('{"label":"%s","score":0.91,"camera":"%s","view":"%s","box":[%d,%d,%d,%d]}',
            label, camera, camera, x, y, x + 20, y + 20)),
        camera, iif(has_image, printf('"images/%s/%s/%s-0.png"', substr(at, 1, 10), substr(at, 12, 2), id), 'null'),
        recipe, lot, "order", latency_ms, replace(at, ' ', 'T')
    ) FROM parts
"""
DEFECTS_OF_PARTS = """
    INSERT INTO defects (inspection_id, number, label, score, camera, view, x1, y1, x2, y2, cell)
    SELECT id, 0, label, 0.91, camera, camera, x, y, x + 20, y + 20, (y + 10) / 12 * 32 + (x + 10) / 12
    FROM parts WHERE label IS NOT NULL
"""


def make(data_dir):
    """Ends now. The station's own code tallies it."""
    data_dir.mkdir()
    engine = open_database(data_dir / DATABASE)
    step_us = DAYS * 86_400_000_000 // INSPECTIONS
    clock = {"step_us": step_us, "start_us": time.time_ns() // 1000 - INSPECTIONS * step_us}
    with engine.connect() as connection:
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "temp_store = MEMORY", "cache_size = -500000"):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        for first in range(0, INSPECTIONS, AT_ONCE):
            connection.exec_driver_sql(PARTS, clock | {"first": first, "last": first + AT_ONCE - 1})
            for statement in (INSPECTIONS_OF_PARTS, DEFECTS_OF_PARTS, "DROP TABLE parts"):
                connection.exec_driver_sql(statement)
            connection.commit()
        started = time.process_time()
        tally_up(connection)
        connection.commit()
        print(f"Tallying took {time.process_time() - started:.0f} s of a core.\n")
    engine.dispose()

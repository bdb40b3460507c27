-- Definitions of every shape, and then changes to all that they name. It runs on PostgreSQL too.
CREATE SCHEMA other;
CREATE TYPE other.size AS ENUM ('s', 'm', 'l');
CREATE SEQUENCE counter;
CREATE TABLE a (id int PRIMARY KEY, k int, unused text, v text CHECK (v <> ''), s other.size DEFAULT 'm', n bigint DEFAULT nextval('counter'), at timestamptz, tags text[]);
CREATE TABLE b (id bigint PRIMARY KEY, k int REFERENCES a, w numeric, doc jsonb, twice numeric GENERATED ALWAYS AS (w * 2) STORED);
CREATE TABLE whole (x int, y text);
CREATE INDEX ON a ((k + 1) DESC NULLS LAST, lower(v));
INSERT INTO a (id, k, v, at, tags) VALUES (1, 1, 'one', '2024-01-01 12:00+00', '{x,y}'), (2, 1, 'it''s', '2024-06-01 12:00+00', '{}'), (3, NULL, NULL, NULL, NULL);
INSERT INTO b (id, k, w, doc) VALUES (1, 1, 1.5, '{"p": [1, 2]}'), (4, 2, -2, '{"p": []}');
INSERT INTO whole VALUES (1, 'a'), (NULL, NULL);
CREATE FUNCTION other.weight(k bigint, extra numeric DEFAULT -1) RETURNS numeric LANGUAGE sql STABLE RETURN (SELECT sum(w) FROM b WHERE id = weight.k) + extra;
CREATE FUNCTION other.above(added int) RETURNS SETOF int LANGUAGE sql STABLE BEGIN ATOMIC SELECT id FROM a WHERE id > added; END;

CREATE VIEW starred AS SELECT * FROM whole;
CREATE VIEW renamed (first, second) AS SELECT id, v FROM a UNION ALL (SELECT k, 'b' FROM b ORDER BY w LIMIT 1) EXCEPT SELECT 3, NULL;
CREATE VIEW listed (p, q) AS VALUES (1, 'a'), (2, NULL);
CREATE VIEW joined AS SELECT id, k, v, w FROM a FULL JOIN b USING (id, k);
CREATE VIEW natural_join AS SELECT id, v FROM a NATURAL JOIN b;
CREATE VIEW aliased AS SELECT j.v, j.x FROM (a JOIN whole t (x, z) ON x = id) j;
CREATE VIEW shadowed AS SELECT (SELECT max(w) FROM b a WHERE v = 'one' AND a.k = 1), EXISTS (SELECT FROM b WHERE b.k = a.id) FROM a;
CREATE VIEW with_queries AS
    WITH RECURSIVE first_table AS (SELECT id FROM a), up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 3) CYCLE n SET seen USING path
    SELECT n, seen, id FROM up LEFT JOIN first_table ON id = n + 1;
CREATE VIEW grouped AS SELECT k AS added, k % 2 AS odd, count(*) FILTER (WHERE s >= 'm') AS c, string_agg(DISTINCT v, ',' ORDER BY v DESC), grouping(k) FROM a GROUP BY ROLLUP (added, odd) HAVING count(*) > 0 ORDER BY c;
CREATE VIEW by_key AS SELECT a.id, v, sum(w) FROM a JOIN b ON b.k = a.id GROUP BY a.id;
CREATE MATERIALIZED VIEW kept_by_key AS SELECT a.id, v, count(*) FROM a JOIN b ON b.k = a.id GROUP BY a.id;
CREATE MATERIALIZED VIEW windows AS
    SELECT id, rank() OVER o, sum(id) OVER (o ROWS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM a WINDOW o AS (PARTITION BY s ORDER BY k NULLS FIRST, id);
CREATE VIEW operators AS
    SELECT -(-k), (k - (id - 1)) * 2 AS p, NOT (k = 1 OR v LIKE 'o%') AS q, (k IS NULL) = (v IS DISTINCT FROM 'x') AS r, k NOT BETWEEN 2 AND 3 AS t, (-1)::text AS u,
        CASE s WHEN 'm' THEN tags[1] ELSE coalesce(v, '') END AS c, 'x' = ANY (tags) AS found, extract(year FROM at), trim(BOTH 'o' FROM v), v::char(2), '\' || v AS e
    FROM a;
CREATE VIEW calls AS
    SELECT other.weight(id) AS plain, other.weight(extra => 2, k => id) AS named, e.*, up FROM b, jsonb_array_elements(doc -> 'p') WITH ORDINALITY e, other.above(k) up;
CREATE VIEW whole_rows AS SELECT id, to_jsonb(whole) AS r, num_nulls(whole) AS missing FROM a LEFT JOIN whole ON coalesce(x, 2) = id WHERE id <> 2;
CREATE VIEW names_a_table AS SELECT relname, relnatts > 0 AS has_columns FROM pg_class WHERE oid = 'a'::regclass;
SET TimeZone = 'Asia/Tokyo';
CREATE VIEW zoned AS SELECT id FROM a WHERE at < '2024-01-01 20:00';
RESET TimeZone;

ALTER TABLE a DROP COLUMN unused;
ALTER TABLE a RENAME COLUMN v TO "select";
ALTER TABLE a RENAME COLUMN k TO "K";
ALTER TABLE a ADD COLUMN w int, ADD COLUMN added int, ADD COLUMN odd int;
ALTER TABLE a RENAME TO first_table;
ALTER TABLE b RENAME COLUMN w TO v;
ALTER TABLE b RENAME TO a;
ALTER TABLE a SET SCHEMA other;
ALTER TABLE whole ADD COLUMN id int;
ALTER SEQUENCE counter RENAME TO "Counter";
REFRESH MATERIALIZED VIEW windows;

-- Each statement must be described, or refused, exactly as PostgreSQL does it.

-- Names and types of results.
SELECT 1, 2147483648, -2147483648, 9223372036854775808, 1.50, 1e3, 'a', NULL, true;
SELECT *, t.*, i AS j, (i), -i, i + b, s + s, n * i, f / n, r + r, v || x FROM t;
SELECT i::text, 1::int8, '1'::numeric(5,2), CAST(v AS varchar(2)), v::varchar, date '2020-01-01', interval '1 day', x::int::text FROM t;
SELECT CASE WHEN o THEN i END, CASE i WHEN 1 THEN s ELSE b END, CASE WHEN o THEN v ELSE v END, CASE WHEN o THEN v END FROM t;
SELECT CASE WHEN o THEN v ELSE x END, CASE WHEN o THEN x ELSE v END, CASE WHEN o THEN 'a' END, CASE WHEN o THEN 1 END::text FROM t;
SELECT coalesce(i, n), coalesce(n, n), coalesce(NULL, NULL), coalesce(r, n), coalesce(d, ts), coalesce(v, 'a') FROM t;
SELECT nullif(i, b), nullif(i, 1.5), nullif(v, 'a'), nullif(n, 0), nullif('a', 'b'), nullif(r, 1), nullif(d, ts) FROM t;
SELECT greatest(i, n), least(v, v), greatest(n, n), least('a', NULL), greatest(s, 1) FROM t;
SELECT i BETWEEN 1 AND n, i IN (1, 2.5), i IS NULL, o IS NOT TRUE, i IS DISTINCT FROM b, x LIKE 'a' ESCAPE '!', x NOT ILIKE v, x SIMILAR TO 'a' FROM t;
SELECT extract(year FROM d), ts AT TIME ZONE 'UTC', trim(x), substring(x FROM 2), position('a' IN x), pg_catalog.lower(x), date(ts) FROM t;
SELECT current_date, current_timestamp, current_timestamp(2), localtimestamp, localtimestamp(0), now();
SELECT count(*), count(v), sum(s), sum(i), sum(b), sum(n), sum(r), sum(f), avg(i), avg(r), min(v), max(n), min(d), max('a'), count('a') FROM t;
SELECT n, v, count(*) FROM t GROUP BY n, v;
SELECT count(*) FROM t GROUP BY o AND s > 1 HAVING o AND s > 1;
SELECT * FROM t JOIN u USING (i);
SELECT * FROM t NATURAL FULL JOIN u;
SELECT j.*, k.* FROM (t JOIN u USING (i, v)) AS j (p, q), (u a JOIN u b USING (i) AS z) k;
SELECT z.i, public.t.b FROM t JOIN u USING (i) AS z;
SELECT i, v, n, NULL, 'a' FROM t UNION SELECT b, v, 1, 1, 'b' FROM t;
VALUES (1, 'a', NULL), (2.5, NULL, NULL) ORDER BY column1 + 1;
SELECT * FROM (VALUES (1, 2)) w (a), (SELECT 'x', 1 AS one) y;
WITH a (p) AS (SELECT i, v FROM t), b AS NOT MATERIALIZED (TABLE a) SELECT * FROM a, b;
TABLE u;
SELECT FROM t;
SELECT i + 1 AS k, x FROM t GROUP BY k, t.i ORDER BY b;
SELECT (b + 1) * 2 FROM t GROUP BY (b + 1, x), () HAVING x > 'a';

-- Types of parameters.
SELECT $1, $2 + 1, $3::numeric(3,1), $4 || 'a', lower($5), NOT $6 LIMIT $7 OFFSET $8;
SELECT i FROM t WHERE v = $1 AND i IN ($2, $3) AND n BETWEEN $4 AND $5 AND ts > $6 AND coalesce($7, b) > 0 AND $8;
SELECT CASE WHEN $1 THEN $2 ELSE 1 END, nullif($3, i), greatest($4, f) FROM t;
INSERT INTO t (i, v, n, d) VALUES ($1, $2, $3, $4);
UPDATE t SET v = $2, n = n + $3 WHERE i = $1;
SELECT $2::int;

-- Scopes.
SELECT missing FROM t;
SELECT nmae FROM u;
SELECT u.nam FROM u;
SELECT q.i FROM t;
SELECT t.i FROM t a;
SELECT i FROM t, u;
SELECT * FROM t, t;
SELECT * FROM missing;
SELECT * FROM elsewhere.t;
SELECT *;
SELECT * FROM u a (p, q, r, s);
SELECT * FROM t JOIN u USING (x);
SELECT * FROM t JOIN u USING (i, i);
SELECT * FROM (t CROSS JOIN u) JOIN u w USING (i);
SELECT * FROM t JOIN (SELECT 'a' AS i) w USING (i);
WITH a AS (SELECT 1), a AS (SELECT 2) SELECT 1;
WITH a (p, q) AS (SELECT 1) SELECT 1;
SELECT 'é', é FROM t;

-- Types.
SELECT 1 + 'a';
SELECT i + x FROM t;
SELECT lower(i) FROM t;
SELECT unheard_of(1, 'a');
SELECT d::int FROM t;
SELECT 1::nothing;
SELECT 'a'::varchar(0);
SELECT 1::numeric(2000);
SELECT 1::text(3);
SELECT 1 FROM t WHERE i + 1;
SELECT 1 FROM t JOIN u ON t.i;
SELECT o AND i FROM t;
SELECT i IS NOT FALSE FROM t;
SELECT CASE WHEN i THEN 1 END FROM t;
SELECT CASE WHEN o THEN i ELSE x END FROM t;
SELECT CASE x WHEN 1 THEN 1 END FROM t;
SELECT coalesce(i, x) FROM t;
SELECT least(i, d) FROM t;
SELECT i IN (1, 'a') FROM t;
SELECT i IN (1, x) FROM t;
SELECT i FROM t UNION SELECT x FROM t;
SELECT 1 UNION SELECT 1, 2;
SELECT NULL UNION SELECT NULL UNION SELECT 1;
VALUES (1), (true);
VALUES (1), (1, 2);
SELECT 1 LIMIT true;
SELECT i FROM t LIMIT i;
SELECT DEFAULT;

-- Groups and order.
SELECT x, count(*) FROM t;
SELECT * FROM t a GROUP BY b;
SELECT b FROM t GROUP BY b HAVING x > 'a';
SELECT b FROM t GROUP BY b ORDER BY x;
SELECT q FROM (SELECT i AS p, x AS q FROM t) w GROUP BY p;
SELECT x AS b FROM t GROUP BY b;
SELECT 1 FROM t WHERE count(*) > 0;
SELECT 1 FROM t JOIN u ON count(*) > 0;
SELECT sum(count(*)) FROM t;
SELECT count(*) FROM t GROUP BY 1;
SELECT 1 FROM t GROUP BY count(*);
SELECT count(*) FILTER (WHERE max(i) > 0) FROM t;
SELECT count() FROM t;
SELECT sum(x) FROM t;
SELECT sum('1');
SELECT max(o) FROM t;
SELECT sum(*) FROM t;
SELECT lower(DISTINCT x) FROM t;
SELECT lower(x) FILTER (WHERE o) FROM t;
SELECT i FROM t GROUP BY 2;
SELECT i FROM t ORDER BY 0;
SELECT i FROM t ORDER BY 'a';
SELECT i AS k, b AS k FROM t ORDER BY k;
SELECT DISTINCT i FROM t ORDER BY b + 1;
SELECT i FROM t UNION SELECT b FROM t ORDER BY i + 1;

-- Writes and definitions.
INSERT INTO u VALUES (1, 'a', 'b', 4);
INSERT INTO u (i, v) VALUES (1);
INSERT INTO u (i, i) VALUES (1, 2);
INSERT INTO u (q) VALUES (1);
INSERT INTO u VALUES (true);
INSERT INTO u VALUES ('a');
INSERT INTO u VALUES (count(*));
INSERT INTO u SELECT x FROM t;
INSERT INTO u DEFAULT VALUES;
UPDATE u SET q = 1;
UPDATE u SET i = 1, i = 2;
UPDATE u SET i = name;
UPDATE u SET i = max(i);
UPDATE u SET (i, v) = (1, 'a', 2);
DELETE FROM u w WHERE u.i = 1;
CREATE TABLE w (a int, a int);
CREATE TABLE w (a int PRIMARY KEY, b int PRIMARY KEY);
CREATE TABLE w (a int, PRIMARY KEY (b));
CREATE TABLE w (a int, PRIMARY KEY (a, a));
CREATE TABLE w (a int DEFAULT true);
CREATE TABLE w (a int DEFAULT 'x');
CREATE TABLE w (a int, b int DEFAULT a);
CREATE TABLE w (a int NULL NOT NULL);
CREATE TABLE w (a int DEFAULT 1 DEFAULT 2);
CREATE TABLE elsewhere.w (a int);
CREATE VIEW w AS SELECT 1, 2;
CREATE VIEW w (a, b) AS SELECT 1;
CREATE INDEX ON t (q);
CREATE INDEX ON t ((ts::timestamptz));

-- Subqueries in expressions, and LATERAL.
SELECT (SELECT 1), (SELECT v FROM u), (SELECT * FROM (SELECT n) s)::text, (SELECT 'a')::int, EXISTS (SELECT), i IN (SELECT i FROM u), (SELECT max(n)) FROM t GROUP BY i;
SELECT (SELECT $1), $2 IN (SELECT i FROM u), $3 LIKE ANY (SELECT name FROM u), (SELECT name FROM u WHERE i = $4);
SELECT (SELECT s + 1), count(*) FROM t GROUP BY (SELECT s + 1);
SELECT DISTINCT (SELECT s) FROM t ORDER BY (SELECT s);
SELECT (SELECT 1, 2);
SELECT (SELECT);
SELECT 1 IN (SELECT 1, 2);
SELECT 1 IN (SELECT);
SELECT 1 IN (SELECT name FROM u);
SELECT 1 + ANY (SELECT 1);
SELECT (SELECT t.missing FROM u) FROM t;
SELECT (SELECT w.i) FROM t;
SELECT (SELECT i) FROM t, u;
SELECT 1 FROM t WHERE i = (SELECT max(t.s) FROM u);
SELECT sum((SELECT max(s))) FROM t;
SELECT * FROM t, LATERAL (SELECT t.*, s + 1 AS next) l;
SELECT * FROM t, u JOIN LATERAL (SELECT i) l ON true;
SELECT * FROM t, LATERAL (SELECT max(s)) l;
SELECT * FROM t RIGHT JOIN LATERAL (SELECT s) l ON true;
CREATE TABLE defaulted (a int DEFAULT (SELECT 1));

-- INTERSECT, EXCEPT and DISTINCT ON.
SELECT i, v FROM t INTERSECT ALL SELECT i, v FROM u EXCEPT SELECT 1.5, 'a';
SELECT i FROM t EXCEPT SELECT i, v FROM u;
SELECT i FROM t INTERSECT SELECT name FROM u;
SELECT DISTINCT ON (s + 1, 2) i, v FROM t ORDER BY v, s + 1, b;
SELECT DISTINCT ON (s, b) i FROM t ORDER BY s;
SELECT DISTINCT ON (s) i FROM t ORDER BY i, s;
SELECT DISTINCT ON (3) i FROM t;

-- Arrays and rows.
SELECT ARRAY[i, b], ARRAY[v], ARRAY[v, v]::varchar(2)[], (ARRAY[n])[1], (ARRAY[n])[1:2], ROW(i, x), (i, x), (ROW(i, n)).f2, x COLLATE "C" FROM t;
SELECT 'a'::char, x::char(3), ts::time(2), localtime(1), interval '1' day, interval '1' minute to second(2), b'01', 5::bit(3), ('{}'::jsonb)['a'] FROM t;
SELECT i = ANY ($1), x LIKE ALL ($2), $3 = ANY (ARRAY[b]), (i, x) < ($4, $5), (ARRAY[i])[$6], ARRAY[$7, d], to_jsonb(i) -> $8, ARRAY[i] || $9 FROM t;
SELECT ARRAY[];
SELECT ARRAY[i, x] FROM t;
SELECT i[1] FROM t;
SELECT (i, x) = (1, 2, 3) FROM t;
SELECT i = ANY (b) FROM t;
SELECT i COLLATE "C" FROM t;

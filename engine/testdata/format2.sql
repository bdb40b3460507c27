-- The directory format2 is what this script makes with format version 2, copied while it is open.
-- Once a version with that format is released, every later one must open it whole, and neither is ever changed.
-- Until then, this makes it again:
--
--     go test ./engine -run TestWriteTheSecondFormat -write-format2
--
-- Each line "-- Step" moves the clock on by a minute, and sends 20 rows to the source clicks.
-- "-- Restart" moves what Pebble has in its log to its tables.
CREATE TABLE items (id int PRIMARY KEY, grp int, small smallint, big bigint, price numeric, r real, d double precision,
    flag boolean, tag text, at timestamptz, span interval);
INSERT INTO items SELECT n, n % 2, n % 7, n * 90071992547409, CASE WHEN n % 30 = 0 THEN 1e30 + n ELSE n * 1.25 END, n / 4.0, n * 1e15 + 0.5, n % 5 > 0,
    nullif('t' || n % 23, 't3'), timestamptz '2025-01-01' + (n * n % 101 - 50) * interval '10 seconds', n * interval '1 month 1 day 1 second'
    FROM generate_series(1, 90) n;
CREATE TABLE links (src int, dst int);
INSERT INTO links VALUES (0, 1), (1, 2), (2, 0), (2, 3), (2, 3), (3, 4), (NULL, 4), (7, 8);
CREATE TABLE notes (id int, body text);
INSERT INTO notes SELECT n, repeat(md5(n::text), 6) FROM generate_series(1, 16) n;
CREATE TABLE shares (k int PRIMARY KEY, parts int);
INSERT INTO shares VALUES (1, 1), (2, 2), (3, 3);
CREATE TABLE pages (body text);
CREATE TABLE bursts (k int, n int);
CREATE SOURCE clicks (n int, k int, at timestamptz) FROM feed WITH (keep = 'none', lateness = '1 minute', time_column = 'at');

CREATE INDEX by_source ON links (src);
CREATE UNIQUE INDEX by_parts ON shares ((parts + 1));

-- Aggregates.
CREATE MATERIALIZED VIEW sums AS SELECT grp, count(*) AS n, count(tag) AS tags, sum(small) AS s1, sum(big) AS s2, sum(price) AS s3, sum(r) AS s4, sum(d) AS s5,
    sum(span) AS s6, avg(id) AS a1, avg(price) AS a2, avg(d) AS a3, avg(span) AS a4, sum(id) FILTER (WHERE flag) AS flagged,
    bit_and(id), bit_or(big), bit_xor(small) FROM items GROUP BY grp;
CREATE MATERIALIZED VIEW statistics AS SELECT variance(id), stddev_pop(price), var_pop(d), corr(id, r), covar_samp(d, small), regr_slope(r, small),
    rank(50) WITHIN GROUP (ORDER BY id), cume_dist(3::smallint) WITHIN GROUP (ORDER BY small) FROM items;
CREATE MATERIALIZED VIEW extremes AS SELECT grp, min(price), max(tag), bool_and(flag), bool_or(flag), count(DISTINCT tag) FROM items GROUP BY grp;
CREATE MATERIALIZED VIEW middles AS SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY r), percentile_disc(0.9) WITHIN GROUP (ORDER BY id),
    mode() WITHIN GROUP (ORDER BY small), dense_rank(3::smallint) WITHIN GROUP (ORDER BY small) FROM items;
CREATE MATERIALIZED VIEW lists AS SELECT grp, array_agg(id ORDER BY id), string_agg(tag, ',' ORDER BY id), jsonb_agg(small ORDER BY id) FROM items GROUP BY grp;
CREATE MATERIALIZED VIEW tags AS SELECT DISTINCT tag FROM items;
CREATE MATERIALIZED VIEW leftover AS SELECT small::int FROM items WHERE id < 40 EXCEPT ALL SELECT dst FROM links;

-- Joins. The first makes the arrangements that the next two use, and is then dropped.
CREATE MATERIALIZED VIEW owner AS SELECT sum(id), sum(dst) AS ends FROM items JOIN links ON grp = src;
CREATE MATERIALIZED VIEW joined AS SELECT dst, sum(id) FROM items JOIN links ON grp = src GROUP BY dst;
CREATE MATERIALIZED VIEW paired AS SELECT dst, count(*), sum(id) FROM items FULL JOIN links ON grp = src GROUP BY dst;
DROP MATERIALIZED VIEW owner;
CREATE MATERIALIZED VIEW filtered AS SELECT a.src, b.dst FROM links a LEFT JOIN links b ON a.dst = b.src AND (a.src + b.dst) % 2 = 0;
CREATE MATERIALIZED VIEW ends AS SELECT dst FROM links a WHERE EXISTS (SELECT FROM links WHERE dst = a.src) AND NOT EXISTS (SELECT FROM links WHERE src = a.dst);
CREATE MATERIALIZED VIEW nearby AS SELECT dst, sum(id) FROM links JOIN items ON id BETWEEN dst * 10 AND dst * 10 + 25 GROUP BY dst;
CREATE MATERIALIZED VIEW preceding AS SELECT dst, (SELECT id FROM items WHERE grp = src AND id <= dst * 30 ORDER BY id DESC LIMIT 1) FROM links;

-- Order and time.
CREATE MATERIALIZED VIEW first_notes AS SELECT id, body FROM notes ORDER BY body LIMIT 2;
CREATE MATERIALIZED VIEW running AS SELECT sum(id * total) AS totals, sum(id * before) AS befores, sum(id * least) AS leasts FROM (SELECT id, sum(id) OVER w AS total,
    lag(id) OVER w AS before, min(small) OVER w AS least FROM items WINDOW w AS (PARTITION BY grp ORDER BY id ROWS 40 PRECEDING)) r;
CREATE MATERIALIZED VIEW visits AS SELECT grp, window_start, window_end, count(*), max(id) FROM session(items, at, interval '45 seconds', grp) GROUP BY 1, 2, 3;
CREATE MATERIALIZED VIEW recent AS SELECT grp, sum(id) FROM items WHERE at > now() - interval '5 minutes' - interval '5 seconds' GROUP BY grp;
CREATE MATERIALIZED VIEW above AS SELECT count(*), sum(id) FROM items WHERE id > (SELECT sum(dst) FROM links);
CREATE MATERIALIZED VIEW reachable AS WITH RECURSIVE r (a, b) AS (SELECT src, dst FROM links UNION SELECT a, dst FROM r JOIN links ON b = src) SELECT * FROM r;

-- Views of rows that are not kept.
CREATE MATERIALIZED VIEW clicks_per_minute AS SELECT window_start, count(*), max(n) FROM tumble(clicks, at, interval '1 minute') GROUP BY 1;
CREATE MATERIALIZED VIEW clicks_in_pairs AS SELECT a.k, count(*), sum(b.n) FROM clicks a JOIN clicks b
    ON a.k = b.k AND b.at BETWEEN a.at AND a.at + interval '1 minute' GROUP BY 1;
ALTER SOURCE clicks RESUME;

CREATE MATERIALIZED VIEW retained WITH (retain = '1 day') AS SELECT count(*), sum(id) FROM items;
CREATE MATERIALIZED VIEW retained_notes WITH (retain = '1 day') AS SELECT id, left(body, 64) FROM notes;
CREATE MATERIALIZED VIEW ratios AS SELECT k, 60 / parts AS ratio FROM shares;
CREATE SINK held FROM ratios INTO ledger ENVELOPE UPSERT (KEY (k));
CREATE MATERIALIZED VIEW runaway WITH (work_limit = 100) AS SELECT sum(a.n * b.n) FROM bursts a JOIN bursts b USING (k);
CREATE INDEX by_sum ON joined (sum);
SYNC;
-- Step
UPDATE shares SET parts = 0 WHERE k = 1;
UPDATE shares SET parts = 4 WHERE k = 2;
INSERT INTO bursts SELECT 1, n FROM generate_series(1, 20) n;
DELETE FROM items WHERE id % 10 = 0 AND id % 30 <> 0;
UPDATE notes SET id = id + 100;
-- Step
CHECKPOINT;
-- Restart
-- What follows is only in the log. The last write is so large that it is in a file.
-- Step
UPDATE items SET small = small + 1, grp = 1 - grp WHERE id % 17 = 0;
DELETE FROM items WHERE id = 7;
DELETE FROM links WHERE src = 7;
UPDATE shares SET parts = 5 WHERE k = 3;
INSERT INTO pages VALUES (repeat('z', 17000));

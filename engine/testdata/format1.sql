-- The directory format1 is what `freshet run --data` made of this script with format version 1.
-- Every later version must open it whole, so neither is ever changed.
CREATE TABLE kinds (id int PRIMARY KEY, b boolean, s smallint, l bigint, r real, d double precision, n numeric,
    money numeric(8,2) DEFAULT 1.5, t text, v varchar(3), y bytea, day date, ts timestamp(0), tz timestamptz, span interval);
INSERT INTO kinds VALUES (1, true, -2, 9007199254740993, 1.5, '-0', 123456789012345678901234567890.10, DEFAULT, 'é', 'abc', '\x00ff',
    '2024-02-29', '2024-02-29 01:02:03', 'infinity', '1 mon 2 days 00:00:03');
INSERT INTO kinds (id, n) VALUES (2, 1), (3, 2);
UPDATE kinds SET n = 'NaN' WHERE id = 2;
DELETE FROM kinds WHERE id = 3;
CREATE INDEX ON kinds (lower(t));
CREATE TABLE dropped (n int);
INSERT INTO dropped VALUES (1);
DROP TABLE dropped;
CREATE SOURCE numbers FROM GENERATOR 'counter' WITH (count = 5, mode = 'static');
SET TIME ZONE 'Asia/Tokyo';
CREATE VIEW midnights AS SELECT id, day::timestamptz AS at FROM kinds;
CREATE MATERIALIZED VIEW joined AS SELECT count(*), sum(counter), max(at) FROM numbers LEFT JOIN midnights ON id = counter;

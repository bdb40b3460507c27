-- One statement a line. Each must give pgvector's rows, or its SQLSTATE and message.
CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public
SELECT '[1,2]'::vector(0)
SELECT '[1,2]'::vector(16001)
SELECT '[1,2]'::vector(2, 1)
SELECT '[1,2]'::vector(2)::vector(3)
SELECT '[1,2]'::public.vector(2) OPERATOR(public.<->) '[1,3]', public.vector_dims('[1]'::vector)
SELECT '[1,2]'::text::vector, '[1,2]'::vector::text, '[1,2]'::vector::varchar(3), vector '[1]'
SELECT '[1,2]'::text::vector(3)
SELECT vector_dims(('[' || repeat('1,', 15999) || '1]')::vector)
SELECT ('[' || repeat('1,', 16000) || '1]')::vector
SELECT array_fill(1, ARRAY[16000])::vector || '[1]'
SELECT array_fill(1, ARRAY[16001])::vector

SELECT ARRAY[1, 16777217]::vector, ARRAY[0.1, 1e-40]::vector, ARRAY[0.1::real]::vector(1), ARRAY[0.1::float8, 1e-300]::vector, '[0:1]={1,2}'::int[]::vector
SELECT ARRAY[1, 2]::vector(3)
SELECT '{}'::real[]::vector
SELECT '{1,NULL}'::real[]::vector
SELECT '{{1},{2}}'::int[]::vector
SELECT '{NaN}'::numeric[]::vector
SELECT '{Infinity}'::real[]::vector
SELECT '{1e300}'::float8[]::vector
SELECT '{1}'::bigint[]::vector
SELECT '{1}'::text[]::vector
SELECT 1::vector
SELECT '[1]'::vector <-> ARRAY[1]
SELECT '[1]'::vector * 2
SELECT 'a' || '[1]'::text || '[1]'::vector
SELECT subvector('[1,2,3,4]'::vector, s, n) FROM (VALUES (1, 1), (2, 9), (-1, 4), (4, 2147483647), (-2147483645, 2147483647)) v (s, n)
SELECT subvector('[1,2]'::vector, 3, 1)
SELECT subvector('[1,2]'::vector, 1, 0)
SELECT subvector('[1,2]'::vector, 2, -1)
SELECT subvector('[1,2]'::vector, -1, 2)

SELECT '{"[1,2]",NULL}'::vector(2)[], ARRAY['[1]'::vector, '[2,3]'], (ARRAY['[1]'::vector])[1], ARRAY['[1]', '[2]']::vector[]
SELECT '{"[1,2]"}'::vector[]::vector(3)[]
SELECT '[0]'::vector = ANY ('{[-0]}'), '[1]'::vector IN ('[2]', '[1]'), ROW('[1,2]'::vector)
SELECT * FROM json_to_record('{"a": [1, 2.5], "b": "[3]"}') r (a vector(2), b vector)

CREATE TABLE t (id int PRIMARY KEY, v vector(2) UNIQUE DEFAULT '[9,9]', loose vector, many vector(2)[], reals real[])
INSERT INTO t VALUES (1, '[1,2]', '[1]', '{"[1,2]"}', '[0.1]'::vector), (2, '[-1,0]', '[1,0]', NULL, NULL), (3, NULL, '[-5,2,2]', NULL, NULL)
INSERT INTO t (id, v) VALUES (4, ARRAY[0.5, 3])
INSERT INTO t (id) VALUES (5) RETURNING v
INSERT INTO t (id, v) VALUES (6, '[-1,-0]')
INSERT INTO t (id, v) VALUES (6, '[1]')
INSERT INTO t (id, v) VALUES (6, ARRAY[1, 2, 3])
INSERT INTO t (id, v) VALUES (6, '[1,1]'::text)
UPDATE t SET v = loose WHERE id = 1
ALTER TABLE t ALTER v TYPE vector(3)
SELECT * FROM t ORDER BY v DESC
SELECT loose FROM t ORDER BY loose
SELECT id FROM t WHERE v = '[-1,-0]'
SELECT id FROM t ORDER BY v <=> (SELECT v FROM t WHERE id = 1) LIMIT 3
SELECT sum(v), avg(v), array_agg(v ORDER BY id), count(DISTINCT loose), pg_typeof(sum(v)) FROM t
SELECT sum(v), avg(v) FROM t WHERE v IS NULL
SELECT sum(loose) FROM t WHERE id < 0
SELECT max(v) FROM t
SELECT sum(v) FROM unnest('{"[1,2]",[3]}'::vector[]) v
SELECT avg(v) FROM unnest('{"[1,2]",[3]}'::vector[]) v
SELECT sum(v) OVER () FROM unnest('{"[1,2]",[3]}'::vector[]) v
SELECT sum(v) FROM unnest('{[3e38],[3e38]}'::vector[]) v
SELECT sum(v) OVER () FROM unnest('{[3e38],[3e38]}'::vector[]) v
SELECT avg(v) FROM unnest('{[3e38],[3e38]}'::vector[]) v
SELECT coalesce(v, loose), CASE WHEN id = 1 THEN v ELSE '[0]' END FROM t ORDER BY id

SELECT attname, format_type(atttypid, atttypmod), atttypmod FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum
SELECT data_type, udt_schema, udt_name FROM information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position
SELECT typname, typnamespace::regnamespace, typlen, typtype, typcategory, typinput, typsend FROM pg_type WHERE typname IN ('vector', '_vector') ORDER BY 1
SELECT to_regtype('vector'), to_regtype('public.vector'), 'vector(3)[]'::regtype
SELECT extname, extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'
SELECT installed_version = default_version FROM pg_available_extensions WHERE name = 'vector'
CREATE EXTENSION nothing

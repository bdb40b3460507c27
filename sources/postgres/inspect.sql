-- Describes the table $1, and its place in the publication $2, as the JSON of a relation.
WITH RECURSIVE tree AS (
    SELECT oid, relkind, '' AS joined FROM pg_class WHERE oid = to_regclass($1)
  UNION ALL
    SELECT c.oid, c.relkind, i.xmin::text
    FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid JOIN pg_class c ON c.oid = i.inhrelid
    WHERE tree.relkind = 'p'
), attributes AS (
    SELECT *, xmin::text AS version FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
), used AS (
    SELECT atttypid AS oid FROM attributes
  UNION
    SELECT (SELECT greatest(typbasetype, typelem) FROM pg_type t WHERE t.oid = used.oid) FROM used WHERE oid >= 10000
), keys AS (
    SELECT indrelid, indisprimary, indisreplident, indexrelid, array(
        SELECT attname FROM unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY k(number, place)
        JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY place) AS names
    FROM pg_index
    WHERE indrelid = ANY (array(SELECT oid FROM tree)) AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL
      AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]) AND NOT attnotnull)
), published AS MATERIALIZED (
    SELECT schemaname, tablename, to_jsonb(p) AS entry FROM pg_publication_tables p WHERE pubname = $2
)
SELECT json_build_object(
    'name', format('%I.%I', nspname, relname),
    'user', quote_ident(current_user),
    'owned', pg_has_role(relowner, 'USAGE'),
    'mayCreate', has_database_privilege(current_database(), 'CREATE'),
    'columns', (SELECT json_agg(json_build_object('name', attname, 'number', attnum, 'type', atttypid::int8, 'modifier', atttypmod,
        'generated', attgenerated <> '', 'version', version) ORDER BY attnum) FROM attributes),
    'types', (SELECT json_object_agg(t.oid, json_build_object('base', typbasetype::int8, 'modifier', typtypmod,
        'element', CASE WHEN typcategory = 'A' AND typdelim = ',' THEN typelem::int8 END,
        'vector', typinput::text ~ '(^|[.])vector_in$',
        'labels', (SELECT json_object_agg(e.oid, enumlabel) FROM pg_enum e WHERE enumtypid = t.oid)))
        FROM pg_type t WHERE t.oid = ANY (array(SELECT oid FROM used WHERE oid >= 10000))),
    'keys', (SELECT json_agg(json_build_object('columns', names, 'oid', coalesce(
        (SELECT oid FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype IN ('p', 'u')), indexrelid)::int8)
        ORDER BY indisprimary DESC, indexrelid) FROM keys WHERE indrelid = root.oid),
    'publication', (SELECT json_build_object('version', oid || ' ' || xmin::text, 'viaRoot', pubviaroot,
        'complete', pubinsert AND pubupdate AND pubdelete AND pubtruncate) FROM pg_publication WHERE pubname = $2),
    'parts', (SELECT json_agg(json_build_object('oid', c.oid::int8, 'name', format('%I.%I', n.nspname, c.relname), 'kind', c.relkind,
        'logged', c.relpersistence = 'p', 'file', c.relfilenode::int8, 'joined', joined, 'full', c.relreplident = 'f',
        'identity', (SELECT names FROM keys WHERE indrelid = c.oid AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END),
        -- ATTACH PARTITION rewrites the entries of a table's own columns, and not those of its system columns.
        'born', EXISTS (SELECT FROM pg_attribute a JOIN pg_attribute s ON s.attrelid = c.oid AND s.attnum = -1
            WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.xmin = s.xmin AND a.cmin = s.cmin),
        'listing', (SELECT r.oid::text FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $2 AND prrelid = c.oid),
        'published', (SELECT entry FROM published WHERE schemaname = n.nspname AND tablename = c.relname)) ORDER BY c.oid <> root.oid, c.oid)
        FROM tree JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace n ON n.oid = c.relnamespace))
FROM pg_class root JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE root.oid = to_regclass($1)

-- Shops export their orders as CSV, each in its own way, so all is read as text.
CREATE SOURCE IF NOT EXISTS exports (order_id text, updated_at text, country text, amount text, status text)
FROM FILES :'exports' FORMAT CSV;

-- An order is exported again whenever it changes, and its latest valid line counts.
CREATE MATERIALIZED VIEW IF NOT EXISTS orders AS
WITH parsed AS (
    SELECT try_cast(order_id, 'bigint')                                       AS order_id,
           try_cast(updated_at, 'timestamptz')                                AS updated_at,
           upper(trim(country))                                               AS country,
           try_cast(regexp_replace(amount, '[$,]', '', 'g'), 'numeric(12,2)') AS amount,
           lower(trim(status))                                                AS status
    FROM exports
)
SELECT DISTINCT ON (order_id) *
FROM parsed
WHERE order_id IS NOT NULL AND updated_at IS NOT NULL AND amount IS NOT NULL
ORDER BY order_id, updated_at DESC;

-- A run that starts afresh replaces the table's rows in one commit.
CREATE SINK IF NOT EXISTS orders_table FROM orders
INTO DELTA :'table' ENVELOPE UPSERT (KEY (order_id)) WITH (if_exists = 'replace');

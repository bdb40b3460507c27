CREATE SOURCE IF NOT EXISTS orders FROM POSTGRES :'shop';

-- With its id as the key, a payment that is sent twice counts once, and one that is sent again corrects it.
CREATE SOURCE IF NOT EXISTS payments (id text PRIMARY KEY, order_id bigint NOT NULL, amount numeric(12,2) NOT NULL)
FROM KAFKA :'brokers' FORMAT JSON WITH (topic = 'payments');

CREATE MATERIALIZED VIEW IF NOT EXISTS balances AS
SELECT o.id AS order_id, o.customer, o.total - coalesce(p.paid, 0) AS due
FROM orders o
LEFT JOIN (SELECT order_id, sum(amount) AS paid FROM payments GROUP BY order_id) p ON p.order_id = o.id;

CREATE SINK IF NOT EXISTS balances_table FROM balances
INTO POSTGRES :'shop' ENVELOPE UPSERT (KEY (order_id))
WITH (table = 'balances', create_table = true, if_exists = 'replace');

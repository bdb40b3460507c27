CREATE SOURCE IF NOT EXISTS orders FROM DELTA :'table';

CREATE MATERIALIZED VIEW IF NOT EXISTS revenue AS
SELECT country, count(*) AS orders, sum(amount) AS revenue
FROM orders
WHERE status = 'paid'
GROUP BY country;

SUBSCRIBE revenue;

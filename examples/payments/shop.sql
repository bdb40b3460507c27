-- For PostgreSQL: the shop's own table.
CREATE TABLE orders (id bigint PRIMARY KEY, customer text NOT NULL, total numeric(12,2) NOT NULL);
INSERT INTO orders VALUES (1, 'acme', 120.00), (2, 'globex', 80.50), (3, 'acme', 15.00);

CREATE TABLE customers (
  id INT NOT NULL, `Name` VARCHAR(40) NOT NULL, city CHAR(12), vip BOOLEAN DEFAULT FALSE, born DATE, code VARCHAR(20), doc JSON,
  PRIMARY KEY (id)) ENGINE = InnoDB;
CREATE TABLE orders (
  id BIGINT PRIMARY KEY, customer INT, qty SMALLINT, price DECIMAL(8,2), weight DOUBLE, placed DATETIME, seen TIMESTAMP(3) NULL,
  took TIME, note TEXT, raw BLOB);
INSERT INTO customers VALUES
  (1, 'Ann', 'Oslo', TRUE, '1990-01-31', '12abc', '{"a": 1, "tags": ["x", "y"], "o": {"k": "v"}}'),
  (2, "Bob O'Neil", 'Lima', 0, '2000-02-29', '7.5', '{"a": 2.5, "tags": [], "o": null}'),
  (3, 'Émile', NULL, NULL, NULL, 'x', '[1, 2, 3]'),
  (4, ' a,b,c ', 'Oslo', 1, '2021-01-03', NULL, NULL);
INSERT INTO orders VALUES
  (1, 1, 3, 10.50, 2.5, '2024-01-31 23:59:59', '2024-01-31 10:00:00.125', '01:30:00', 'first\nline', 'a\\b'),
  (2, 1, 0, 0.99, 0, '2023-12-31 00:00:00', NULL, '-30:15:10', 'it''s 100%', X'00ff'),
  (3, 2, -7, 1234.56, -3.5, '2024-02-29 12:05:09', '2024-02-29 12:05:09.5', '100:00:01', NULL, NULL),
  (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', ''),
  (5, 2, 32767, 5, 1e3, '2021-01-01 08:00:00', '2021-01-01 08:00:00.001', '00:00:00', X'68c3a9', 'abc');
CREATE TABLE notes (
  id INT PRIMARY KEY, body VARCHAR(20), n DECIMAL(4,1), twice INT AS (n * 2), more TEXT AS (CONCAT(body, twice)) STORED,
  edited TIMESTAMP NOT NULL DEFAULT '2001-01-01' ON UPDATE CURRENT_TIMESTAMP, seen DATETIME(6) ON UPDATE NOW(6));
INSERT INTO notes (id, body, n) VALUES (1, 'a', 1), (2, 'b', 2), (3, NULL, 3), (4, 'd', 4), (5, 'e', 5), (6, 'f', 6), (7, 'g', 7), (8, 'h', 8);

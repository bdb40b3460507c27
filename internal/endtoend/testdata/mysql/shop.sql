CREATE TABLE `a line` (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY, product INT UNSIGNED NOT NULL, qty TINYINT UNSIGNED DEFAULT 1 COMMENT 'it''s; a count',
  KEY by_product (product), CONSTRAINT positive CHECK (qty > 0)) AUTO_INCREMENT = 100 COMMENT = 'lines';
CREATE TABLE products (
  id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, parent INT UNSIGNED, name VARCHAR(50) COLLATE utf8mb4_unicode_ci NOT NULL,
  size ENUM('small', 'large') DEFAULT 'small', tags SET('new', 'sale'), price DECIMAL(10,2) DEFAULT 0, ratio FLOAT, big DOUBLE,
  image MEDIUMBLOB, digest BINARY(4), active BIT(1) DEFAULT b'1', mask BIT(12), made YEAR, doc JSON, took TIME(2), story LONGTEXT,
  added TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, day DATE,
  UNIQUE KEY name (name), KEY by_product (name(5), price DESC), FOREIGN KEY (parent) REFERENCES products (id));
ALTER TABLE `a line` ADD FOREIGN KEY (product) REFERENCES products (id) ON DELETE CASCADE;
INSERT INTO products VALUES
  (2, NULL, 'quote '' " \\ ; -- /* :x é 😀', 'large', 'new,sale', 12.5, 1.5, 1e-7, X'00ff275c0a0d1a22c328', X'80000001', 0, b'100000101000', 2024,
   '{"k": "a\\"b", "n": [1, null]}', '-100:00:00.25', 'two\nlines\r\ttab', '2024-03-10 02:30:00', '1000-01-01'),
  (3, NULL, '', NULL, '', -1, NULL, NULL, 'plain \\x41', 'abcd', 1, NULL, NULL, NULL, NULL, NULL, '1970-01-02 00:00:00', NULL);
INSERT INTO products (id, parent, name, image, added) VALUES (1, 3, 'child', '', '2030-01-01');
INSERT INTO `a line` (product, qty) VALUES (2, 255), (2, DEFAULT), (1, 7), (3, 1);
DELETE FROM `a line` WHERE id = 103;
CREATE VIEW z_sales AS
  SELECT p.name, SUM(l.qty * p.price) total, COUNT(*) n, AVG(l.qty) mean, MAX(p.added + INTERVAL 1 DAY) due
  FROM products p LEFT JOIN `a line` l ON l.product = p.id WHERE p.id GROUP BY p.name;
CREATE VIEW m_best AS SELECT name, IF(total > 0, CONCAT(n, 'x'), 'none') sold, mean, DATE_FORMAT(due, '%Y-%m-%d %H') due FROM z_sales WHERE name NOT LIKE 'zz%';
CREATE VIEW a_first AS SELECT UPPER(name) name, sold, mean, due FROM m_best WHERE EXISTS (SELECT 1 FROM products) ORDER BY name DESC LIMIT 0, 5;
CREATE TABLE people (
  id INT PRIMARY KEY, email VARCHAR(40), shout VARCHAR(50) AS (CONCAT(UPPER(email), '!')) STORED, letters INT AS (CHAR_LENGTH(shout)), bio TEXT,
  edited TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, seen DATETIME(3) ON UPDATE CURRENT_TIMESTAMP(3),
  token BINARY(16) DEFAULT (UUID_TO_BIN(UUID(), 1)), UNIQUE KEY (bio(4)), KEY (letters), FULLTEXT KEY (bio));
INSERT INTO people (id, email, bio) VALUES (1, 'a@example.com', 'first'), (2, NULL, 'fir');
CREATE TABLE visits (id INT, day DATE) PARTITION BY RANGE (YEAR(day)) (PARTITION old VALUES LESS THAN (2020), PARTITION new VALUES LESS THAN MAXVALUE);
CREATE TABLE loose (n INT, doc JSON, CHECK (n > 0) NOT ENFORCED, KEY ((CAST(doc->'$.ids' AS UNSIGNED ARRAY)))) TABLESPACE innodb_system;
INSERT INTO loose (n) VALUES (-1);

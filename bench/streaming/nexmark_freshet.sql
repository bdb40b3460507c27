-- The Nexmark queries, with the meaning that github.com/nexmark/nexmark gives them.
-- Averages are rounded down, as Flink's are over integers.

-- q0: Pass bids through.
SELECT auction, bidder, price, date_time, extra FROM bid;

-- q1: Convert prices to another currency.
SELECT auction, bidder, 0.908 * price AS price, date_time, extra FROM bid;

-- q2: Select the bids of a few auctions.
SELECT auction, price FROM bid WHERE mod(auction, 123) = 0;

-- q3: Who sells in one category in three states?
SELECT p.name, p.city, p.state, a.id
FROM auction a JOIN person p ON p.id = a.seller
WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA');

-- q4: The average winning price of each category.
SELECT category, floor(avg(winning)) AS average
FROM (
  SELECT a.id, a.category, max(b.price) AS winning
  FROM auction a JOIN bid b ON b.auction = a.id AND b.date_time BETWEEN a.date_time AND a.expires
  GROUP BY a.id, a.category
) sales
GROUP BY category;

-- q5: The auctions with the most bids in the last 10 seconds, every 2 seconds.
WITH counts AS (
  SELECT auction, window_start, window_end, count(*) AS bids
  FROM hop(bid, date_time, interval '10 seconds', interval '2 seconds')
  GROUP BY auction, window_start, window_end
)
SELECT c.auction, c.bids
FROM counts c JOIN (
  SELECT window_start, window_end, max(bids) AS most FROM counts GROUP BY window_start, window_end
) m ON m.window_start = c.window_start AND m.window_end = c.window_end AND c.bids >= m.most;

-- q6: The average price of each seller's last 10 sales. The usual form has a moving average
-- over changing rows, which Flink refuses, so this one gives only its latest value.
SELECT seller, floor(avg(winning)) AS average
FROM (
  SELECT seller, winning, row_number() OVER (PARTITION BY seller ORDER BY expires DESC, id DESC) AS recency
  FROM (
    SELECT a.id, a.seller, a.expires, max(b.price) AS winning
    FROM auction a JOIN bid b ON b.auction = a.id AND b.date_time BETWEEN a.date_time AND a.expires
    GROUP BY a.id, a.seller, a.expires
  ) sales
) ranked
WHERE recency <= 10
GROUP BY seller;

-- q7: The highest bids of each 10 seconds.
SELECT b.auction, b.price, b.bidder, b.date_time, b.extra
FROM bid b JOIN (
  SELECT window_end, max(price) AS highest
  FROM tumble(bid, date_time, interval '10 seconds')
  GROUP BY window_start, window_end
) w ON b.price = w.highest AND b.date_time BETWEEN w.window_end - interval '10 seconds' AND w.window_end;

-- q8: People who opened an auction in the 10 seconds in which they joined.
SELECT p.id, p.name, p.window_start
FROM (
  SELECT id, name, window_start, window_end
  FROM tumble(person, date_time, interval '10 seconds')
  GROUP BY id, name, window_start, window_end
) p JOIN (
  SELECT seller, window_start, window_end
  FROM tumble(auction, date_time, interval '10 seconds')
  GROUP BY seller, window_start, window_end
) a ON a.seller = p.id AND a.window_start = p.window_start AND a.window_end = p.window_end;

-- q9: Each auction with its winning bid. The padding breaks ties, so that there is one answer.
SELECT id, item_name, description, initial_bid, reserve, date_time, expires, seller, category, extra,
  auction, bidder, price, bid_time, bid_extra
FROM (
  SELECT a.*, b.auction, b.bidder, b.price, b.date_time AS bid_time, b.extra AS bid_extra,
    row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.date_time, b.extra) AS place
  FROM auction a JOIN bid b ON b.auction = a.id AND b.date_time BETWEEN a.date_time AND a.expires
) ranked
WHERE place <= 1;

-- q10: Bids with the day and minute that a log is partitioned by. They are discarded, not written.
SELECT auction, bidder, price, date_time, extra, to_char(date_time, 'YYYY-MM-DD') AS bid_day, to_char(date_time, 'HH24:MI') AS bid_minute
FROM bid;

-- q11: The bids in each session of a bidder.
SELECT bidder, count(*) AS bids, window_start, window_end
FROM session(bid, date_time, interval '10 seconds', bidder)
GROUP BY bidder, window_start, window_end;

-- q12: Each bidder's bids in 10 seconds. The usual form goes by processing time, and has no fixed answer.
SELECT bidder, count(*) AS bids, window_start, window_end
FROM tumble(bid, date_time, interval '10 seconds')
GROUP BY bidder, window_start, window_end;

-- q13: Enrich bids from a file.
SELECT b.auction, b.bidder, b.price, b.date_time, s.label
FROM bid b JOIN side_input s ON s.id = mod(b.auction, 10000);

-- q14: Calculate, with a function of the user's.
CREATE FUNCTION count_char(s text, c text) RETURNS int LANGUAGE sql RETURN length(s) - length(replace(s, c, ''));
SELECT auction, bidder, 0.908 * price AS price,
  CASE
    WHEN extract(hour FROM date_time) BETWEEN 8 AND 18 THEN 'dayTime'
    WHEN extract(hour FROM date_time) <= 6 OR extract(hour FROM date_time) >= 20 THEN 'nightTime'
    ELSE 'otherTime'
  END AS time_of_day,
  date_time, extra, count_char(extra, 'c') AS c_count
FROM bid
WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000;

-- q15: Each day's bids, bidders and auctions, by price.
SELECT to_char(date_time, 'YYYY-MM-DD') AS bid_day,
  count(*) AS total_bids,
  count(*) FILTER (WHERE price < 10000) AS rank1_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS rank2_bids,
  count(*) FILTER (WHERE price >= 1000000) AS rank3_bids,
  count(DISTINCT bidder) AS total_bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS rank1_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS rank2_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS rank3_bidders,
  count(DISTINCT auction) AS total_auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS rank1_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS rank2_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS rank3_auctions
FROM bid
GROUP BY to_char(date_time, 'YYYY-MM-DD');

-- q16: The same for each channel.
SELECT channel, to_char(date_time, 'YYYY-MM-DD') AS bid_day, max(to_char(date_time, 'HH24:MI')) AS last_minute,
  count(*) AS total_bids,
  count(*) FILTER (WHERE price < 10000) AS rank1_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS rank2_bids,
  count(*) FILTER (WHERE price >= 1000000) AS rank3_bids,
  count(DISTINCT bidder) AS total_bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS rank1_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS rank2_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS rank3_bidders,
  count(DISTINCT auction) AS total_auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS rank1_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS rank2_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS rank3_auctions
FROM bid
GROUP BY channel, to_char(date_time, 'YYYY-MM-DD');

-- q17: Each auction's bids and prices in a day.
SELECT auction, to_char(date_time, 'YYYY-MM-DD') AS bid_day,
  count(*) AS total_bids,
  count(*) FILTER (WHERE price < 10000) AS rank1_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS rank2_bids,
  count(*) FILTER (WHERE price >= 1000000) AS rank3_bids,
  min(price) AS lowest, max(price) AS highest, floor(avg(price)) AS average, sum(price) AS total
FROM bid
GROUP BY auction, to_char(date_time, 'YYYY-MM-DD');

-- q18: Each bidder's last bid on an auction. The padding breaks ties.
SELECT auction, bidder, price, channel, url, date_time, extra
FROM (
  SELECT *, row_number() OVER (PARTITION BY bidder, auction ORDER BY date_time DESC, extra) AS recency FROM bid
) ranked
WHERE recency <= 1;

-- q19: Each auction's ten highest bids. The padding breaks ties.
SELECT *
FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, extra) AS place FROM bid) ranked
WHERE place <= 10;

-- q20: The bids of one category, with their auctions.
SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.date_time AS bid_time, b.extra AS bid_extra,
  a.item_name, a.description, a.initial_bid, a.reserve, a.date_time, a.expires, a.seller, a.category, a.extra
FROM bid b JOIN auction a ON a.id = b.auction
WHERE a.category = 10;

-- q21: Find each bid's channel id.
SELECT auction, bidder, price, channel,
  CASE
    WHEN lower(channel) = 'apple' THEN '0'
    WHEN lower(channel) = 'google' THEN '1'
    WHEN lower(channel) = 'facebook' THEN '2'
    WHEN lower(channel) = 'baidu' THEN '3'
    ELSE (regexp_match(url, '(&|^)channel_id=([^&]*)'))[2]
  END AS channel_id
FROM bid
WHERE (regexp_match(url, '(&|^)channel_id=([^&]*)'))[2] IS NOT NULL
  OR lower(channel) IN ('apple', 'google', 'facebook', 'baidu');

-- q22: Split each bid's URL into directories.
SELECT auction, bidder, price, channel,
  split_part(url, '/', 4) AS dir1, split_part(url, '/', 5) AS dir2, split_part(url, '/', 6) AS dir3
FROM bid;

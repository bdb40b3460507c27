-- Adds two models to words.sql: hybrid search, written answers, and standing searches.

CREATE FUNCTION embed(text) RETURNS vector(384) LANGUAGE http AS :'embeddings_url'
  WITH (api = 'openai_embeddings', model = :'embeddings_model');

CREATE FUNCTION chat(text) RETURNS text LANGUAGE http AS :'chat_url'
  WITH (api = 'openai_chat', model = :'chat_model', temperature = 0,
        system = 'Answer from the numbered passages alone, and cite them as [1]. If they do not say, say so.');

CREATE MATERIALIZED VIEW meanings AS SELECT path, text, embed(text) AS embedding FROM passages;

CREATE INDEX ON meanings USING hnsw (embedding vector_cosine_ops);

CREATE FUNCTION by_meaning(question text) RETURNS TABLE (path text, text text, place bigint) LANGUAGE sql AS $$
  SELECT path, text, row_number() OVER (ORDER BY embedding <=> embed(question))
  FROM meanings ORDER BY embedding <=> embed(question) LIMIT 20
$$;

-- Reciprocal rank fusion: each list gives a passage 1 / (60 + its place).
CREATE OR REPLACE FUNCTION search(question text) RETURNS TABLE (path text, text text, place bigint) LANGUAGE sql AS $$
  SELECT path, text, row_number() OVER (ORDER BY sum(1.0 / (60 + place)) DESC, path, text) AS fused
  FROM (SELECT * FROM by_words(question) UNION ALL SELECT * FROM by_meaning(question)) both_lists
  GROUP BY path, text ORDER BY fused LIMIT 3
$$;

CREATE OR REPLACE FUNCTION compose(question text, sources text) RETURNS text LANGUAGE sql
  RETURN chat(sources || E'\n\nQuestion: ' || question);

-- SUBSCRIBE to this to learn when the sources of a question's answer change.
CREATE TABLE questions (question text PRIMARY KEY);

CREATE MATERIALIZED VIEW best_passages AS
SELECT q.question, best.path, best.text
FROM questions q, LATERAL (SELECT * FROM meanings m ORDER BY m.embedding <=> embed(q.question) LIMIT 3) best;

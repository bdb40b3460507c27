-- Answers questions from a folder of documents, by their words alone. models.sql adds meaning.

CREATE SOURCE documents FROM FILES 'policies' FORMAT BYTES INCLUDE path;

CREATE MATERIALIZED VIEW passages AS
SELECT d.path, c.text FROM documents d, chunks(document_text(d.data, d.path), 800, 100) c;

CREATE INDEX ON passages USING bm25 (text);

CREATE FUNCTION by_words(question text) RETURNS TABLE (path text, text text, place bigint) LANGUAGE sql AS $$
  SELECT path, text, row_number() OVER (ORDER BY bm25(text, question) DESC)
  FROM passages WHERE bm25(text, question) > 0 ORDER BY bm25(text, question) DESC LIMIT 20
$$;

-- The passages that an answer rests on, numbered from the best.
CREATE FUNCTION search(question text) RETURNS TABLE (path text, text text, place bigint) LANGUAGE sql AS $$
  SELECT * FROM by_words(question) WHERE place <= 3
$$;

-- With no model, the answer is those passages themselves.
CREATE FUNCTION compose(question text, sources text) RETURNS text LANGUAGE sql RETURN sources;

CREATE FUNCTION answer(question text) RETURNS TABLE (answer text, citations text) LANGUAGE sql AS $$
  SELECT compose(question, string_agg(format('[%s] %s', place, text), E'\n\n' ORDER BY place)),
         string_agg(format('[%s] %s', place, path), E'\n' ORDER BY place)
  FROM search(question)
$$;

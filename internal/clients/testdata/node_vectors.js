// Uses pgvector's own parsers for pg.
const { Client } = require('pg')
const pgvector = require('pgvector/pg')

async function main() {
  const client = new Client()
  await client.connect()
  await client.query('CREATE EXTENSION IF NOT EXISTS vector')
  await pgvector.registerTypes(client)
  await client.query('CREATE TABLE items (id bigserial PRIMARY KEY, embedding vector(3))')
  await client.query('INSERT INTO items (embedding) VALUES ($1), ($2), ($3)', [pgvector.toSql([1.5, 2, 3]), pgvector.toSql([1e-7, 1, 0]), null])
  console.log((await client.query('SELECT * FROM items ORDER BY embedding <-> $1 LIMIT 5', [pgvector.toSql([1, 1, 1])])).rows)
  await client.end()
}

main()

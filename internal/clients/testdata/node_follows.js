// Follows a subscription with pg: as a query's row events, and with FETCH.
const assert = require('node:assert/strict')
const { on } = require('node:events')
const { Client, Query } = require('pg')

async function main() {
  const [writer, reader] = [new Client(), new Client()]
  await Promise.all([writer.connect(), reader.connect()])
  await writer.query('CREATE TABLE followed (n int); INSERT INTO followed VALUES (1)')

  await reader.query('BEGIN; DECLARE c CURSOR FOR SUBSCRIBE followed')
  const fetch = async () => (await reader.query('FETCH ALL c')).rows.map((row) => [row._diff, row.n])
  assert.deepEqual(await fetch(), [['1', 1]])
  await writer.query('UPDATE followed SET n = 2')
  assert.deepEqual(await fetch(), [['-1', 1], ['1', 2]])
  await reader.query('COMMIT')

  const rows = on(reader.query(new Query('SUBSCRIBE followed')), 'row')
  assert.equal((await rows.next()).value[0].n, 2)
  await writer.query('INSERT INTO followed VALUES (3)')
  assert.equal((await rows.next()).value[0].n, 3)
  await Promise.all([assert.rejects(rows.next(), { code: '42P01' }), writer.query('DROP TABLE followed')])
  await Promise.all([writer.end(), reader.end()])
  console.log('followed')
}

main()

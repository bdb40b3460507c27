// Sends every type through pg and reads it back, as text and, where pg can read it, in binary.
const assert = require('node:assert/strict')
const { Client } = require('pg')

const moment = new Date('2024-02-29T01:02:03.004Z')
const values = {
  boolean: true,
  smallint: -32768,
  integer: 2147483647,
  bigint: '-9223372036854775808',
  real: 1.5,
  'double precision': -0.1,
  numeric: '12.5',
  text: 'é😀 \'"\\{,}\n',
  'varchar(5)': 'NULL',
  'char(2)': 'é ',
  bytea: Buffer.from([0, 255, 92]),
  date: new Date('1969-12-31T00:00:00Z'),
  time: '23:59:59.999999',
  timestamp: moment,
  timestamptz: moment,
  interval: '-3 days +00:00:05',
  uuid: '00112233-4455-6677-8899-aabbccddeeff',
  json: { b: [1, null] },
  jsonb: { a: 'é' },
  jsonpath: '$."a"[*]',
  'bit(3)': '101',
  varbit: '1',
  mood: 'glad',
}

async function main() {
  const client = new Client()
  await client.connect()
  await client.query("CREATE TYPE mood AS ENUM ('sad', 'glad')")
  for (const [name, value] of Object.entries(values)) {
    await client.query(`CREATE TABLE t (one ${name}, many ${name}[], absent ${name})`)
    const insert = { text: 'INSERT INTO t VALUES ($1, $2, $3) RETURNING *', values: [value, [value, null], null] }
    for (const query of [insert, { ...insert, name }]) {
      const [row] = (await client.query(query)).rows
      assert.deepEqual(name === 'interval' ? { ...row.one } : row.one, name === 'interval' ? { days: -3, seconds: 5 } : value)
      console.log(name, JSON.stringify(row))
    }
    await client.query('DROP TABLE t')
  }
  const binary = await client.query({ text: 'SELECT $1::int2 AS s, $1::int4 AS i, $2::text AS t, true AS b', values: [7, 'é'], binary: true })
  assert.deepEqual(binary.rows, [{ s: 7, i: 7, t: 'é', b: true }])
  // With a row limit, pg resumes the portal until it ends.
  const limited = await client.query({ text: 'SELECT generate_series(1, 250) AS n', rows: 100 })
  assert.equal(limited.rows.length, 250)
  await client.end()
}

main()

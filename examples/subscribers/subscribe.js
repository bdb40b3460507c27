// @ts-check
// Prints a relation's rows and then its changes, each exactly once, however often the connection is lost.
const { setTimeout: sleep } = require('node:timers/promises')
const { Client, DatabaseError, escapeIdentifier } = require('pg')

const SHUTTING_DOWN = '57P01'

/**
 * Yields each time up to which the changes are whole, with those since the last.
 * @param {string} url
 * @param {string} relation
 * @param {string | undefined} after
 * @returns {AsyncGenerator<{ time: string, changes: unknown[][] }>}
 */
async function* follow(url, relation, after) {
  const client = new Client(url)
  client.on('error', () => {}) // The next query fails too.
  try {
    await client.connect()
    const start = after === undefined ? '' : `AFTER ${after}`
    await client.query(`BEGIN; DECLARE changes CURSOR FOR SUBSCRIBE ${escapeIdentifier(relation)} WITH (progress = true) ${start}`)
    /** @type {unknown[][]} */
    const pending = []
    for (;;) {
      const { rows } = await client.query({ text: 'FETCH 1000 changes', rowMode: 'array' })
      for (const [time, progress, ...change] of rows) {
        if (progress) yield { time, changes: pending.splice(0) }
        else pending.push(change)
      }
    }
  } finally {
    await client.end()
  }
}

/**
 * @param {string} url
 * @param {string} relation
 * @returns {Promise<never>}
 */
async function main(url, relation) {
  /** A program that keeps its own state would store this with it. @type {string | undefined} */
  let after
  for (; ; await sleep(500)) {
    try {
      for await (const { time, changes } of follow(url, relation, after)) {
        for (const change of changes) console.log(change.join(' '))
        after = time
      }
    } catch (error) {
      if (error instanceof DatabaseError && error.code !== SHUTTING_DOWN) throw error
      console.error(`reconnecting: ${error}`)
    }
  }
}

if (process.argv.length !== 4) {
  console.error('usage: subscribe.js URL RELATION')
  process.exit(1)
}
main(process.argv[2], process.argv[3])

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { Freshet, launchBrowser } from "./harness.js";

let browser, demo;
before(async () => {
  browser = await launchBrowser();
  demo = await new Freshet().start("demo");
});
after(() => Promise.all([browser?.close(), demo?.remove()]));

/** Opens a page. Its test fails on an exception, a breach of the content policy, a dialog or a request to another host. */
async function open(t, server, route) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 1000 }, reducedMotion: "reduce" });
  const faults = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${server.url}#/${route}`);
  return page;
}

async function serve(t, env) {
  const server = await new Freshet().start("serve", env);
  t.after(() => server.remove());
  return server;
}

const row = (page, text, change = "") => page.locator(`.grid-row${change}`, { hasText: text });
const measurements = (...lines) => `sensor,measured_at,value\n${lines.join("\n")}\n`;

async function enter(page, sql, keys = "Control+Enter") {
  await page.getByRole("textbox", { name: "SQL" }).press("Control+a");
  await page.keyboard.insertText(sql);
  await page.keyboard.press(keys);
}

test("an alert is explained, and leaves the grid when its threshold is raised", async (t) => {
  const page = await open(t, demo, "");
  await page.locator(".card", { hasText: "measurements" }).getByText(/^[1-9][\d.]* rows\/s/).waitFor();
  await page.getByRole("combobox").selectOption("thresholds");
  await page.locator(".card", { hasText: "measurements" }).waitFor({ state: "detached" });
  await page.locator(".card", { hasText: "alerts" }).click();
  await page.getByText("live", { exact: true }).waitFor();
  // The demo removes its own files, so only an alert from this one shows that the threshold did it.
  demo.save("measurements/mine.csv", measurements("pump,2025-01-01 00:00:00,1", "boiler,2025-01-01 00:00:00,123.4"));
  await row(page, "123.4").click();

  const inspector = page.getByRole("complementary", { name: "Why is this row here?" });
  assert.match(await inspector.locator(".inputs", { hasText: "measurements" }).innerText(), /mine\.csv:3[^]*123\.4/);
  assert.match(await inspector.locator(".inputs", { hasText: "thresholds" }).innerText(), /thresholds\.csv:2[^]*boiler[^]*80/);

  demo.save("thresholds.csv", readFileSync(demo.demoFile("thresholds.csv"), "utf8").replace("boiler,80", "boiler,200"));
  await row(page, "123.4", ".withdrawn").waitFor();
  await row(page, "123.4").waitFor({ state: "detached" });

  await page.getByRole("button", { name: "Missing a row?" }).click();
  await page.keyboard.type("value = 123.4\n");
  await page.locator(".inspector").getByText(/lost to .*threshold/).waitFor();
  await page.locator(".inspector .input-row", { hasText: "123.4" }).first().waitFor();
});

test("a rejected record is found from the graph, and goes when it is fixed", async (t) => {
  const page = await open(t, demo, "");
  demo.save("measurements/typos.csv", measurements("pump,2025-01-01 00:00:00,<b>high</b>", "pump,yesterday-ish,2"));
  await page.locator(".card", { hasText: "2 rejected records" }).waitFor();
  await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: "Problems" }).click();
  await page.getByRole("searchbox").fill("HIGH");
  await page.getByText("1 rejected record", { exact: true }).waitFor();
  assert.match(await page.locator(".problems li").innerText(), /typos\.csv:2[^]*pump,2025-01-01 00:00:00,<b>high<\/b>/);
  demo.save("measurements/typos.csv", measurements("pump,2025-01-01 00:00:00,2"));
  await page.getByText("All is well").waitFor();
});

test("failed calls, unreadable documents and failing views are listed", async (t) => {
  const service = createServer((_, response) => response.end(JSON.stringify({ replies: [null], errors: ["no such city"] }))).listen(0, "127.0.0.1");
  t.after(() => service.close());
  await once(service, "listening");
  const server = await serve(t);
  await server.sql(`CREATE FUNCTION weather(text) RETURNS text LANGUAGE http AS 'http://127.0.0.1:${service.address().port}/'`);
  await server.sql(`CREATE TABLE inbox (city text, path text, data bytea, n int);
    CREATE MATERIALIZED VIEW forecasts AS SELECT weather(city) FROM inbox;
    CREATE MATERIALIZED VIEW texts AS SELECT document_text(data, path) FROM inbox;
    CREATE MATERIALIZED VIEW ratios AS SELECT 1 / n FROM inbox`);
  await server.sql("INSERT INTO inbox VALUES ('Atlantis', 'torn.pdf', '%PDF-1.4 torn', 0)");
  const page = await open(t, server, "problems");
  await page.getByRole("region", { name: "Failed calls" }).getByText(/no such city[^]*weather[^]*Atlantis/).waitFor();
  await page.getByRole("region", { name: "Unreadable documents" }).getByText("torn.pdf", { exact: true }).waitFor();
  await page.getByRole("region", { name: "Stopped" }).getByText("division by zero").waitFor();
});

test("markup in a cell, a column or a name is shown as text", async (t) => {
  const [script, image] = ["<script>alert(1)</script>", "<img src=x onerror=alert(2)>"];
  await demo.sql(`CREATE TABLE "${image}" ("<i>c</i>" text, n numeric, j json); INSERT INTO "${image}" VALUES ('${script}', 9007199254740993.10, '{"a": "''"}')`);
  const page = await open(t, demo, "");
  await page.locator(".card", { hasText: image }).click();
  await page.getByRole("gridcell", { name: script, exact: true }).click();
  assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), image);
  assert.deepEqual(await page.locator(".input-row dd").allInnerTexts(), [script, "9007199254740993.10", `{"a": "'"}`]);
  assert.equal(await page.locator("main script, main img, .grid i, .inspector i").count(), 0);
});

test("a view's operators and definition are shown, and the keyboard reaches a row's explanation", async (t) => {
  const page = await open(t, demo, "objects/alerts/operators");
  await page.getByRole("row", { name: /join.*\d [KM]?i?B/i }).first().waitFor();
  await page.getByRole("link", { name: "Definition" }).press("Enter");
  await page.getByText("WHERE value > threshold").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("thresh\n");
  await row(page, "turbine").waitFor();
  await page.getByRole("grid").press("End");
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("Enter");
  await page.locator(".input-row", { hasText: "pump" }).waitFor();
  await page.keyboard.press("Escape");
  await page.locator(".inspector").waitFor({ state: "detached" });
  assert.equal(await page.evaluate(() => document.activeElement.role), "grid");
});

test("the editor completes names, marks errors, cancels, and follows a query", async (t) => {
  await demo.sql("CREATE TABLE orders (customer text, amount int)");
  const page = await open(t, demo, "sql");
  await page.getByRole("textbox", { name: "SQL" }).pressSequentially("SELECT * FROM ord", { delay: 30 });
  await page.getByRole("option", { name: "orders" }).click();
  await page.keyboard.type(" WHERE cust");
  await page.getByRole("option", { name: /customer/ }).waitFor();

  await enter(page, "SELECT '😀', nope FROM orders");
  await page.getByRole("alert").getByText("42703").waitFor();
  assert.equal(await page.locator(".cm-lintRange-error").innerText(), "nope");

  await enter(page, "SELECT pg_sleep(600)");
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByRole("alert").getByText("cancelled").waitFor();

  await enter(page, "SELECT n FROM generate_series(1, 20000) n ORDER BY n");
  await page.getByText("The first 10,000 rows").waitFor();
  await page.getByRole("grid").press("End");
  await row(page, "10000").waitFor();

  await enter(page, "SELECT customer, 100 / sum(amount) AS share FROM orders GROUP BY 1", "Control+Shift+Enter");
  await page.getByText("No rows right now").waitFor();
  await demo.sql("INSERT INTO orders VALUES ('ann', 4)");
  await row(page, "25", ".arrived").waitFor();
  await page.getByRole("img", { name: "Chart of share" }).locator(".u-over").hover();
  await page.locator(".chart-tip", { hasText: /ann.*share.*25/ }).waitFor();
  await demo.sql("UPDATE orders SET amount = 0");
  await page.getByRole("alert").getByText("division by zero").waitFor();
  await demo.sql("UPDATE orders SET amount = 2");
  await row(page, "50").waitFor();
  assert.equal(await row(page, "25").count(), 0);
  await demo.sql("UPDATE orders SET amount = 1");
  await row(page, "ann50100", ".updated").waitFor();
});

test("a large table is sampled, and its changes can be watched", async (t) => {
  await demo.sql("CREATE TABLE large AS SELECT generate_series(1, 10001) AS n");
  const page = await open(t, demo, "objects/large");
  await page.getByText("The first 1,000 rows").waitFor();
  await page.getByRole("button", { name: "Watch changes" }).click();
  await page.getByText("No changes yet").waitFor();
  await demo.sql("UPDATE large SET n = -7 WHERE n = 7");
  await page.getByText("2 changes").waitFor();
  assert.deepEqual(await page.locator(".grid-row").allTextContents(), ["+-7", "−7"]);
});

test("an empty server offers a script that works, and a grid goes on after a restart", async (t) => {
  const server = await serve(t);
  const page = await open(t, server, "");
  await page.getByRole("button", { name: "Open it in the editor" }).click();
  await page.getByRole("button", { name: "Run" }).click();
  await page.getByRole("link", { name: "averages" }).click();
  await row(page, "s5").first().waitFor();

  await server.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('before')");
  await page.getByRole("link", { name: "notes" }).click();
  await row(page, "before").waitFor();
  await server.stop();
  await page.getByText("retrying").waitFor();
  await server.start("serve");
  await server.sql("INSERT INTO notes VALUES ('since')");
  await row(page, "since").waitFor();
  await page.getByText("2 rows", { exact: true }).waitFor();
});

test("a password is asked for, a role sees only what it may, and the theme is kept", async (t) => {
  const server = await serve(t);
  await server.sql("CREATE TABLE pay (n int); CREATE USER ann PASSWORD 'pä'; ALTER ROLE freshet PASSWORD 'top'");
  const page = await open(t, server, "objects/pay");
  await page.getByLabel("User").fill("ann");
  await page.getByLabel("Password").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("password authentication failed").waitFor();
  await page.getByLabel("Password").fill("pä");
  await page.keyboard.press("Enter");
  await page.getByText("permission denied").waitFor();

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByRole("button", { name: "Switch to the dark theme" }).click();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Password").waitFor();
  assert.notEqual(await background(), light);
});

test("another site's page cannot run SQL", async (t) => {
  // To a browser, the same server under its other name is another site. The page is made up here, so that it has no content policy.
  const page = await browser.newPage();
  t.after(() => page.close());
  const other = `${demo.url.replace("127.0.0.1", "localhost")}other`;
  await page.route(other, (route) => route.fulfill({ contentType: "text/html", body: `<form method="post" enctype="text/plain" action="${demo.url}v1/sql"><input name="CREATE TABLE planted (n int) --"></form>` }));
  await page.goto(other);
  const [response] = await Promise.all([page.waitForResponse(/v1\/sql/), page.evaluate(() => document.forms[0].submit())]);
  assert.equal(response.status(), 403);
  assert.deepEqual(await demo.sql("SELECT to_regclass('planted')"), [[null]]);
});

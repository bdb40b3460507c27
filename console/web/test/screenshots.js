// Writes a picture of every page, in both themes, into the directory of the first argument.
import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Freshet, launchBrowser } from "./harness.js";

const out = process.argv[2] ?? "../../bin/screenshots";
mkdirSync(out, { recursive: true });
const [browser, demo, empty] = [await launchBrowser(), new Freshet(), new Freshet()];
const page = await browser.newPage({ viewport: { width: 1360, height: 820 }, deviceScaleFactor: Number(process.argv[3] ?? 1) });
page.on("pageerror", console.error);

async function shoot(name, wait = 500) {
  await sleep(wait);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await sleep(700);
    await page.screenshot({ path: `${out}/${name}-${colorScheme}.png` });
  }
}

async function visit(server, route, name, wait) {
  await page.goto(`${server.url}#/${route}`);
  await shoot(name, wait);
}

async function enter(sql, keys) {
  await page.getByRole("textbox", { name: "SQL" }).press("Control+a");
  await page.keyboard.insertText(sql);
  await page.keyboard.press(keys);
}

try {
  await Promise.all([demo.start("demo"), empty.start("serve")]);
  await visit(empty, "", "empty");
  await visit(empty, "problems", "no-problems");
  await empty.sql("ALTER ROLE freshet PASSWORD 'top'");
  await shoot("sign-in", 1200);

  await demo.sql(`
    CREATE SOURCE bids FROM GENERATOR 'nexmark' WITH (table = 'bid', rate = 500);
    CREATE SOURCE auctions FROM GENERATOR 'nexmark' WITH (table = 'auction', rate = 500);
    CREATE MATERIALIZED VIEW best_bids AS SELECT a.id, a.category, max(b.price) AS price FROM auctions a JOIN bids b ON b.auction = a.id GROUP BY 1, 2;
    CREATE MATERIALIZED VIEW category_prices AS SELECT category, round(avg(price)) AS average FROM best_bids GROUP BY 1;
    CREATE SINK alert_log FROM alerts INTO FILE 'out/alerts.csv';
    CREATE SINK price_log FROM category_prices INTO FILE 'out/prices.csv'`);
  demo.save("thresholds.csv", "sensor,threshold\nboiler,70\nfreezer,0\npump,50\nturbine,97\n");
  await visit(demo, "", "dataflow", 8000);
  await visit(demo, "objects/measurements", "source");
  await visit(demo, "objects/alerts", "rows", 2000);
  await page.locator(".grid-row:not(.withdrawn)").last().click();
  await shoot("explain");
  await page.getByRole("button", { name: "Missing a row?" }).click();
  await page.keyboard.type("sensor = 'pump' AND value < 50\n");
  await shoot("missing");
  await visit(demo, "objects/best_bids/operators", "operators", 1500);
  await visit(demo, "objects/alerts/definition", "definition");
  await visit(demo, "objects/alert_log", "sink");
  await visit(demo, "sql", "sql");
  await enter("-- The average of the last few seconds\nSELECT sensor, count(*) AS readings, round(avg(value), 1) AS average\nFROM measurements\nGROUP BY sensor;", "Control+Shift+Enter");
  await shoot("follow", 1500);
  await enter("SELECT * FROM bids LIMIT 100", "Control+Enter");
  await shoot("result");
  await enter("SELECT sensr FROM alerts", "Control+Enter");
  await sleep(300);
  await page.keyboard.type(" WHERE me", { delay: 40 });
  await shoot("error");

  demo.save("measurements/typed.csv", "sensor,measured_at,value\npump,2025-03-01 12:00:00,high\nboiler,noon,81.5\n");
  await demo.sql("CREATE TABLE shares (n int); CREATE MATERIALIZED VIEW ratios AS SELECT 1 / n FROM shares");
  await demo.sql("INSERT INTO shares VALUES (0)");
  await visit(demo, "problems", "problems", 2500);
  await visit(demo, "", "troubled");
  await visit(demo, "objects/bids", "large");
  await page.getByRole("button", { name: "Watch changes" }).click();
  await shoot("changes", 3000);
  await page.setViewportSize({ width: 420, height: 820 });
  await visit(demo, "objects/alerts", "narrow");
} finally {
  await Promise.all([browser.close(), demo.remove(), empty.remove()]);
}

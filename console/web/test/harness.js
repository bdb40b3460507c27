// Starts the binary and a browser, each on loopback and in a directory of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { chromium } from "playwright-core";

const binary = resolve(process.env.FRESHET_TEST_BINARY ?? "../../bin/freshet");

export function launchBrowser() {
  const onPath = process.env.PATH.split(delimiter).flatMap((dir) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(dir, name)));
  const executablePath = process.env.FRESHET_TEST_CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("there is no chromium on PATH: install it, or set FRESHET_TEST_CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Freshet {
  dir = mkdtempSync(join(tmpdir(), "freshet-"));

  /** Starts demo or serve. A later start has the same directory and port. */
  async start(command, env = {}) {
    const args = [command, "--http", this.url ? new URL(this.url).host : "127.0.0.1:0", ...(command === "serve" ? ["--listen", "127.0.0.1:0"] : [])];
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("FRESHET_"));
    this.process = spawn(binary, args, { cwd: this.dir, env: { ...Object.fromEntries(inherited), ...env } });
    this.exited = once(this.process, "exit");
    let output = "";
    this.url = await new Promise((found, failed) => {
      const read = (text) => {
        const url = (output += text).match(/console.*(http:\/\/\S+\/)\n/)?.[1];
        if (url) found(url);
      };
      this.process.stdout.on("data", read);
      this.process.stderr.on("data", read);
      this.exited.then(() => failed(new Error(`freshet ended: ${output}`)), failed);
    });
    return this;
  }

  async sql(sql) {
    const response = await fetch(`${this.url}v1/sql`, { method: "POST", body: sql });
    const body = await response.json();
    if (!response.ok) throw new Error(`${sql}: ${JSON.stringify(body)}`);
    return body.results.at(-1).rows;
  }

  demoFile = (name) => join(this.dir, "freshet-demo", name);

  /** Saves a file of the demo as an editor does. */
  save(name, content) {
    writeFileSync(join(this.dir, ".saving"), content);
    renameSync(join(this.dir, ".saving"), this.demoFile(name));
  }

  async stop() {
    this.process.kill("SIGTERM");
    await this.exited;
  }

  async remove() {
    await this.stop();
    rmSync(this.dir, { recursive: true });
  }
}

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { chromium, type Page } from "playwright-core";

export const folder = mkdtempSync(join(tmpdir(), "gpusight-"));

/** Starts a program for the length of a test, and gives the first match in what it prints. */
export function start(t: TestContext, ready: RegExp, ...command: string[]): Promise<[string, ChildProcess]> {
  const child = spawn(command[0], command.slice(1), { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  return new Promise((resolve, reject) => {
    child.on("exit", () => reject(new Error(`${command[0]} ended`)));
    child.stdout.on("data", (printed) => {
      const found = ready.exec(String(printed));
      if (found) resolve([found[0], child]);
    });
  });
}

export function launch() {
  const found = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath: found });
}

export async function open(t: TestContext, flags: string[], path = process.env.PATH) {
  const [url, hub] = await start(t, /http:\S+/, "env", `PATH=${path}`, "build/gpusight", "hub", "--listen",
    "127.0.0.1:0", "--interval", "1s", "--data", mkdtempSync(join(folder, "data-")), ...flags);
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1400, height: 1400 } });
  const complaints: string[] = [];
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => /^(blob:)?http:\/\/127.0.0.1:/.test(request.url()) || complaints.push(request.url()));
  await page.goto(url);
  const api = async (route: string) => (await fetch(`${url}api/v1/${route}`)).json();
  return { page, hub, url, complaints, api };
}

export async function seriousFaults(page: Page): Promise<string[]> {
  await page.evaluate(readFileSync("node_modules/axe-core/axe.min.js", "utf8"));
  return page.evaluate(`axe.run().then(({ violations }) => violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => id + ": " + nodes[0].html))`);
}

export const stat = (page: Page, name: string) => page.getByRole("group", { name, exact: true }).locator("strong");

export async function column(page: Page, panel: string, place: number): Promise<string[]> {
  const cells = page.getByRole("region", { name: panel, exact: true }).locator(`td:nth-child(${place})`);
  await cells.first().waitFor();
  return cells.allTextContents();
}

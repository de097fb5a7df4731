import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";

export const binary = process.env.GPUSIGHT_BINARY ?? "build/gpusight";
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

export async function serve(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** One GPU as dcgm-exporter tells of it. */
export function gpuSeries(host: string, index: number, figures: Record<string, number>, labels = ""): string {
  return Object.entries(figures).map(([name, value]) =>
    `DCGM_FI_DEV_${name}{gpu="${index}",UUID="GPU-${host}-${index}",Hostname="${host}"${labels}} ${value}\n`).join("");
}

/** Slurm's stand-ins, in a folder for PATH. */
export function playSlurm() {
  const commands = mkdtempSync(join(folder, "slurm-"));
  execFileSync("/usr/bin/python3",
    ["-c", "import pathlib, sys; from support import slurm; slurm.install(pathlib.Path(sys.argv[1]))", commands],
    { cwd: "tests/e2e" });
  function answer(answers: object): void {
    const sinfo = [{ NodeList: "g1", NodeAddr: "127.0.0.1", Partition: "main*", StateLong: "mixed", Gres: "gpu:4" }];
    writeFileSync(join(commands, "draft"), JSON.stringify({ sinfo, squeue: [], ...answers }));
    renameSync(join(commands, "draft"), join(commands, "answers"));
  }
  return { path: `${commands}:${process.env.PATH}`, answer, hang: () => writeFileSync(join(commands, "squeue.hangs"), "") };
}

export async function open(t: TestContext, flags: string[], options: BrowserContextOptions & { path?: string } = {}) {
  const { path = process.env.PATH, ...context } = options;
  const [url, hub] = await start(t, /http:\S+/, "env", `PATH=${path}`, binary, "hub", "--listen",
    "127.0.0.1:0", "--interval", "1s", "--data", mkdtempSync(join(folder, "data-")), ...flags);
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1400, height: 1400 }, ...context });
  page.setDefaultTimeout(40_000);
  const complaints: string[] = [];
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => /^(blob:)?http:\/\/127.0.0.1:/.test(request.url()) || complaints.push(request.url()));
  await page.goto(url);
  const api = async (route: string) => (await fetch(`${url}api/v1/${route}`)).json();
  const go = (place: string) => page.goto(`${url}#/${place}`);
  return { page, hub, url, complaints, api, go };
}

export async function seriousFaults(page: Page): Promise<string[]> {
  await page.evaluate(readFileSync("node_modules/axe-core/axe.min.js", "utf8"));
  return page.evaluate(`axe.run().then(({ violations }) => violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => id + ": " + nodes[0].html))`);
}

/** Tries until it holds, since every page fills in after it has loaded. */
export async function eventually(check: () => Promise<unknown>): Promise<void> {
  for (const until = Date.now() + 40_000; ; await new Promise((resolve) => setTimeout(resolve, 100)))
    try {
      return void (await check());
    } catch (error) {
      if (Date.now() > until) throw error;
    }
}

export const shows = (read: () => Promise<unknown>, expected: unknown, message?: string) =>
  eventually(async () => assert.deepEqual(await read(), expected, message));

export const tile = (page: Page, name: string) => page.getByRole("group", { name, exact: true });
export const stat = (page: Page, name: string) => tile(page, name).locator("strong");
export const panel = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const figure = (text: string | null): number => Number(text?.replace(/[^\d.]/g, ""));
export const sum = (figures: number[]): number => figures.reduce((all, one) => all + one, 0);

/** The first line of each cell under a heading. */
export const column = (page: Page, name: string, heading: string) => (): Promise<string[]> =>
  panel(page, name).evaluate((region, wanted) => {
    const place = [...region.querySelectorAll("th")].findIndex((cell) => cell.textContent === wanted) + 1;
    return [...region.querySelectorAll<HTMLElement>(`td:nth-child(${place})`)].map((cell) => cell.innerText.split("\n")[0]);
  }, heading);

export const phone = { viewport: { width: 375, height: 700 }, hasTouch: true };

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { chromium, type Page } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "gpusight-"));

/** Starts a program for the length of a test, and gives the first match in what it prints. */
function start(t: TestContext, ready: RegExp, ...command: string[]): Promise<[string, ChildProcess]> {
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

async function open(t: TestContext, ...flags: string[]) {
  const [url, hub] = await start(t, /http:\S+/, "build/gpusight", "hub", "--listen", "127.0.0.1:0",
    "--interval", "2s", "--data", mkdtempSync(join(folder, "data-")), ...flags);
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const complaints: string[] = [];
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
  await page.goto(url);
  return { page, hub, complaints };
}

function tiles(page: Page, ...states: string[]): Promise<number[]> {
  return Promise.all(states.map((state) => page.locator(`.tile.${state}`).count()));
}

test("the grid shows every GPU of a fleet with its holder, and loads nothing from outside", async (t) => {
  const targets = join(folder, "targets");
  await start(t, /ready/, "/usr/bin/python3", "tests/labs/fleet", "--port", "20990", "--targets", targets);
  const { page, complaints } = await open(t, "--scrape-file", targets);
  await page.getByText("384 / 512").waitFor();
  assert.deepEqual(await tiles(page, "busy", "idle", "free"), [320, 64, 128]);
  await page.getByRole("button", { name: "64 idle" }).click();
  await page.getByRole("searchbox").fill("gpu-0007");
  await page.locator(".node").nth(1).waitFor({ state: "detached" });
  assert.deepEqual(await page.locator(".holder").allTextContents(), ["research/notebook-7"]);
  assert.equal(await page.getByText("Simulated").count(), 0);
  assert.deepEqual(complaints, []);
});

test("the grid is live, keeps names as text, and says when the hub is gone", async (t) => {
  let utilization = 90;
  const exporter = createServer((_, response) => {
    response.end(`DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-0",pod="<img src=x>"} ${utilization}\n`);
  });
  await new Promise<void>((resolve) => exporter.listen(0, "127.0.0.1", resolve));
  t.after(() => exporter.close());
  const { page, hub } = await open(t, "--scrape", `127.0.0.1:${(exporter.address() as AddressInfo).port}`);
  assert.equal(await page.locator(".tile.busy .holder").textContent(), "<img src=x>");
  utilization = 0;
  await page.locator(".tile.idle").waitFor();
  hub.kill();
  assert.match(await page.getByRole("alert").innerText(), /out of date/);
});

test("a hub with a token asks for it, and the demo is labelled", async (t) => {
  writeFileSync(join(folder, "token"), "open-sesame\n");
  const { page } = await open(t, "--demo", "--token-file", join(folder, "token"));
  await page.getByLabel("token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("refused that token").waitFor();
  await page.getByLabel("token").fill("open-sesame");
  await page.keyboard.press("Enter");
  await page.getByText("Simulated demo fleet").waitFor();
  assert.deepEqual(await tiles(page, "unavailable"), [2]);
});

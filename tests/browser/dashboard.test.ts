import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, get, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { gzipSync } from "node:zlib";
import { column, folder, open, seriousFaults, start, stat } from "./session";

type Item = Record<string, never>;

async function serve(t: TestContext, server: Server): Promise<string> {
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("every page agrees with the API and is accessible, light and dark", async (t) => {
  const { page, url, complaints, api } = await open(t, ["--demo"]);
  const fields = async (route: string, field: string) => (await api(route)).items.map((one: Item) => `${one[field]}`);
  const { gpus } = await api("cluster");
  const pages: Record<string, () => Promise<unknown[]>> = {
    "": async () => [await stat(page, "GPUs allocated").textContent(), `${gpus.allocated} / ${gpus.total}`],
    nodes: async () => [await column(page, "Nodes", 8), await fields("nodes", "gpus_allocated")],
    "nodes/demo-h100-04": async () => [(await column(page, "GPUs", 10)),
      await fields("gpus?node=demo-h100-04", "pci_bus_id")],
    jobs: async () => [await column(page, "Jobs", 8), await fields("workloads", "gpus_allocated")],
    "jobs/interactive": async () => [await page.locator(".verdict").textContent(),
      (await api("workloads/interactive")).verdict],
    users: async () => [await column(page, "Users", 2), await fields("users?sort=-gpus", "gpus")],
    "users/nlp1": async () => [await column(page, "Processes", 3), await fields("processes?user=nlp1", "pid")],
    "cost?by=user&from=0&to=4000000000": async () => [await column(page, "GPU-hours and money", 1),
      await fields("report?by=user", "key")],
    findings: async () => [await column(page, "Findings", 1), await fields("findings", "severity")],
    sources: async () => [await column(page, "Sources", 1), await fields("sources", "name")],
  };
  for (const [place, compare] of Object.entries(pages)) {
    await page.goto(`${url}#/${place}`);
    const [shown, told] = await compare();
    assert.deepEqual(shown, told, place);
    await page.getByText("Simulated demo fleet").waitFor();
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      assert.deepEqual(await seriousFaults(page), [], `${place}, ${colorScheme}`);
    }
  }
  assert.equal(await page.getByRole("link", { name: /^(Queue|Quotas)/ }).count(), 0);
  assert.deepEqual(complaints, []);
  assert.ok(gzipSync(readFileSync("build/web/app.js")).length < 150_000);
});

test("links, search, zoom, answers and the CSV work, also under a proxy's sub-path on a phone", async (t) => {
  const { page, url, complaints, api } = await open(t, ["--demo"]);
  const box = await page.locator(".u-over").first().boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + 50, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + 200, box.y + 50, { steps: 4 });
  await page.mouse.up();
  await page.waitForURL(/from=\d+&to=\d+/);
  await page.getByRole("link", { name: /^Findings/ }).click();
  await page.getByText("Respond").first().click();
  await page.getByLabel("Note").first().fill("on it");
  await page.getByRole("button", { name: "Acknowledge" }).click();
  await page.getByText("acknowledged, on it").waitFor();
  assert.equal((await api("findings")).items[0].note, "on it");
  await page.getByRole("link", { name: /^slurm:/ }).first().click();
  await page.getByRole("link", { name: "nlp3" }).first().click();
  await page.waitForURL(/users\/nlp3\?from=/);
  await page.keyboard.press("/");
  await page.keyboard.type("l40s");
  await page.getByRole("link", { name: /demo-l40s-01 node/ }).click();
  await page.getByRole("heading", { name: "demo-l40s-01" }).waitFor();
  await page.goto(`${url}#/cost`);
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download CSV" }).click();
  assert.match(readFileSync(await (await download).path(), "utf8"), /^"key","gpu_seconds".*\n"language",\d/);
  const proxy = await serve(t, createServer((request, response) => {
    if (!request.url?.startsWith("/under/")) return void response.writeHead(404).end();
    get(url + request.url.slice(7), (reply) => reply.pipe(response.writeHead(reply.statusCode ?? 0, reply.headers)))
      .on("error", () => response.end());
  }));
  await page.setViewportSize({ width: 375, height: 700 });
  await page.goto(`http://${proxy}/under/#/nodes?free=1&gib=40`);
  assert.equal((await column(page, "Nodes", 1)).length, 5);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375);
  assert.deepEqual(complaints, []);
});

test("maintenance is planned and ended, and a finding's link leads to its page", async (t) => {
  const { page, url, complaints, api } = await open(t, ["--demo"]);
  const [{ id, node, summary }] = (await api("findings?severity=critical")).items;
  await page.goto(`${url}#/nodes/${node}`);
  await page.getByLabel("Work to be done").fill("<b>new fans</b>");
  await page.getByRole("button", { name: "Plan it" }).click();
  await page.getByRole("cell", { name: "<b>new fans</b>" }).waitFor();
  await page.goto(`${url}#/findings/${id}`);
  await page.getByText(summary).waitFor();
  await page.getByText("in maintenance").waitFor();
  assert.deepEqual(await seriousFaults(page), []);
  await page.getByRole("link", { name: node }).click();
  await page.getByRole("button", { name: "End it" }).click();
  await page.getByRole("button", { name: "End it" }).waitFor({ state: "detached" });
  await page.goto(`${url}#/nodes`);
  await page.getByPlaceholder("gpu[03-06]").fill("nowhere[1-2]");
  await page.getByLabel("From, if not now").fill(new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 16));
  await page.getByRole("button", { name: "Plan it" }).click();
  await page.getByText("no node named nowhere1, nowhere2").waitFor();
  assert.ok((await api("maintenance")).items.at(-1).from > Date.now() / 1000 + 86_400);
  assert.deepEqual(complaints, []);
});

test("a large fleet is a heat map, and its tables are paged by the hub", async (t) => {
  const targets = join(folder, "targets");
  await start(t, /ready/, "/usr/bin/python3", "tests/labs/fleet", "--port", "20990", "--targets", targets);
  const { page, url, complaints } = await open(t, ["--scrape-file", targets]);
  await page.getByText("384 / 512").waitFor();
  await page.locator('canvas[data-drawn="512"]').click({ position: { x: 5, y: 5 } });
  await page.getByRole("link", { name: "research/notebook-0" }).waitFor();
  await page.goto(`${url}#/nodes`);
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("51–64 of 64").waitFor();
  assert.deepEqual(complaints, []);
});

test("the queue and quotas show where there is Slurm", async (t) => {
  const print = (...fields: string[]): string => '#!/bin/sh\ns=$(echo "$*" | grep -oE "_[0-9a-f]{12}_" | head -1)\n' +
    `printf "%s$s" ${fields.map((field) => `'${field}'`).join(" ")}`;
  const commands = {
    sinfo: print("g1", "127.0.0.1", "g1", "main", "mixed", "2/6/0/8", "1", "1", "gpu:4", ""),
    squeue: print("1", "1", "ana", "lab", "main", "PENDING", ...Array(5).fill(""), "gres/gpu=8", "j", "", "Resources",
      ...Array(7).fill("1")),
    sacctmgr: "#!/bin/sh\necho 'Name|GrpTRES\nnormal|gres/gpu=16'",
  };
  for (const [name, text] of Object.entries(commands)) writeFileSync(join(folder, name), text, { mode: 0o755 });
  const { page, complaints } = await open(t, ["--slurm", "--scrape-port", "1"], `${folder}:${process.env.PATH}`);
  await page.getByRole("link", { name: "Queue" }).click();
  assert.deepEqual([await column(page, "Partitions", 4), await column(page, "Waiting jobs", 3)], [["8"], ["8"]]);
  assert.deepEqual(await seriousFaults(page), []);
  await page.getByRole("link", { name: "Quotas" }).click();
  assert.deepEqual(await column(page, "Quotas", 6), ["16"]);
  await page.getByText("max 16").waitFor();
  assert.deepEqual([...(await seriousFaults(page)), ...complaints], []);
});

test("it asks for a token, is live, keeps names as text, and says when the hub is gone", async (t) => {
  let utilization = 90;
  const exporter = await serve(t, createServer((_, response) => {
    response.end(`DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-0",pod="<script>"} ${utilization}\n`);
  }));
  writeFileSync(join(folder, "token"), "open-sesame\n");
  const { page, hub } = await open(t, ["--scrape", exporter, "--token-file", join(folder, "token")]);
  for (const token of ["wrong", "open-sesame"]) {
    await page.getByLabel("token").fill(token);
    await page.keyboard.press("Enter");
    await page.getByText(token === "wrong" ? "refused that token" : "<script>").waitFor();
  }
  utilization = 0;
  await page.locator(".tile.idle").waitFor();
  hub.kill();
  assert.match(await page.getByRole("alert").innerText(), /out of date/);
});

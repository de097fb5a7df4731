/** Cluster, Nodes and Sources. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  column, eventually, figure, folder, gpuSeries, open, panel, phone, seriousFaults, serve, shows, start, stat, sum, tile,
} from "./session";

const states = ["busy", "idle", "free", "unavailable", "unknown"];

test("the GPUs' parts add up to their whole, and each count opens exactly its rows", async (t) => {
  const { page, go, api } = await open(t, ["--demo"]);
  const { gpus, nodes, workloads } = await api("cluster");
  await shows(() => tile(page, "GPUs").locator("li").allTextContents(), states.map((state) => `${gpus[state]} ${state}`));
  assert.equal(figure(await stat(page, "GPUs").textContent()), sum(states.map((state) => gpus[state])));
  assert.equal(await tile(page, "GPUs").locator(".stack > span").count(), 5);
  const counts = [...states.map((state) => [gpus[state], state]), [nodes.unhealthy, "unhealthy"],
    [workloads.failed, "failed"], [6, "pending"]];
  for (const [count, name] of counts) {
    await go("");
    await page.getByRole("link", { name: `${count} ${name}`, exact: true }).click();
    await shows(() => page.getByRole("region", { name: /^(GPUs|Nodes|Jobs)$/ }).locator("tbody tr").count(), count, name);
  }
});

test("a chart of counts shows whole numbers, and a drag zooms every chart", async (t) => {
  const { page, go, api } = await open(t, ["--demo"]);
  const [{ since }] = (await api("findings?kind=gpu_missing")).items;
  const when = `from=${Math.floor(since) - 5 * 86_400}&to=${Math.ceil(since) + 1500}`;
  const means = (await api(`history?metric=nodes_unhealthy&${when}`)).items[0].points;
  assert.ok(means.some(([, mean]: number[]) => !Number.isInteger(mean)));
  await go(`?${when}`);
  const chart = page.locator("figure", { hasText: "unhealthy" });
  await chart.scrollIntoViewIfNeeded();
  const box = await chart.locator(".u-over").boundingBox();
  assert.ok(box);
  const seen = new Set<number>();
  for (let back = box.width - 5; back > 2; back -= 2) {
    await page.mouse.move(box.x + box.width - back, box.y + 50);
    seen.add(figure(await chart.locator("li", { hasText: "unhealthy" }).textContent()));
  }
  assert.ok(seen.size > 1 && [...seen].every(Number.isInteger), [...seen].join());
  await page.mouse.down();
  await page.mouse.move(box.x + 100, box.y + 50, { steps: 4 });
  await page.mouse.up();
  await page.waitForURL((url) => /from=\d+&to=\d+/.test(url.hash) && !url.hash.includes(when));
});

test("a small fleet has a tile for each device, which agree with the counts and are one Tab stop", async (t) => {
  const { page } = await open(t, ["--demo"]);
  await eventually(async () => {
    const drawn = states.map(async (state) => `${await page.locator(`.tile.${state}`).count()} ${state}`);
    assert.deepEqual(await Promise.all(drawn), await tile(page, "GPUs").locator("li").allTextContents());
  });
  assert.equal(await page.locator(".tile").count(), figure(await stat(page, "GPUs").textContent()));
  const sliced = page.locator(".tile:has(.slices)");
  assert.match((await sliced.locator(".slices span").evaluateAll((all) => all.map((slice) => slice.className))).join(),
    /^((busy|idle),){2}free,free$/);
  await shows(() => page.locator(".tile.critical:not([href*=h100-06]) .holder").allTextContents(),
    ["off the bus", "row remap failed"]);
  await shows(() => page.locator(".tile.critical[href*=h100-06]").count(), 8);

  async function press(...keys: string[]): Promise<string | null | undefined> {
    for (const key of keys) await page.keyboard.press(key);
    return page.evaluate(() => document.activeElement?.closest(".racks a")?.getAttribute("href"));
  }
  await panel(page, "Every GPU").locator(".panel-head").locator("button, select").last().focus();
  assert.equal(await press("Tab"), "#/nodes/demo-h100-01");
  assert.equal(await press("ArrowRight", "ArrowRight", "ArrowDown"), "#/nodes/demo-h100-02?gpu=1");
  assert.equal(await press("Tab"), undefined);
  assert.equal(await press("Shift+Tab"), "#/nodes/demo-h100-02?gpu=1");
  assert.equal(await press("ArrowUp", "ArrowLeft"), "#/nodes/demo-h100-01?gpu=0");
  assert.deepEqual(await seriousFaults(page), []);

  await sliced.click();
  await shows(() => page.locator("tr[aria-current] td:first-child").allTextContents(),
    ["GPU 4:1 3g.40gb", "GPU 4:2 2g.20gb", "GPU 4:3 1g.10gb", "GPU 4:4 1g.10gb"]);
});

test("places group the heat map, lead to their nodes, and keep a job's nodes together", async (t) => {
  const { page, go, api } = await open(t, ["--demo"]);
  await shows(() => page.locator(".racks .place").allTextContents(),
    ["rack-1", "rack-2", "rack-3", "rack-4", "rack-5", "Elsewhere"]);
  await go("nodes/demo-h100-04");
  await page.getByRole("link", { name: "rack-2", exact: true }).click();
  await shows(column(page, "Nodes", "Name"), ["demo-h100-04", "demo-h100-05", "demo-h100-06"]);
  await page.getByLabel("On each of N nodes").fill("2");
  await page.getByText("These 2 nodes are together in rack-4, which has 2.").waitFor();
  await page.getByLabel("On each of N nodes").fill("99");
  await page.getByText("99 nodes were asked for, and only").waitFor();
  const { items } = await api("workloads?name=llm-pretrain&state=running");
  await go(`jobs/${encodeURIComponent(items[0].id)}`);
  await page.getByText("rack-1 (nodes: 2 of 3)").waitFor();
});

test("a large fleet's heat map parts its places, and the pointer and the keys still find a node", async (t) => {
  const names = Array.from({ length: 14 }, (_, node) => `n${node}`);
  const gpus = names.flatMap((name) => [0, 1, 2, 3, 4, 5, 6, 7].map((gpu) => gpuSeries(name, gpu, { GPU_UTIL: 0, FB_USED: 0 })));
  const [exporter, topology] = [await serve(t, (_, response) => response.end(gpus.join(""))), join(folder, "topology.conf")];
  writeFileSync(topology, "SwitchName=east Nodes=n[10-13]\nSwitchName=west Nodes=n[1-3]\n");
  const { page } = await open(t, ["--scrape", exporter, "--topology-file", topology]);
  await shows(() => page.locator(".heat .place").allTextContents(), ["east", "west", "Elsewhere"]);
  const label = await page.locator(".heat .label", { hasText: /^n2$/ }).boundingBox();
  await page.mouse.move((label?.x ?? 0) + 5, (label?.y ?? 0) + 20);
  await page.getByText("n2 in west · GPU 0 · free").waitFor();
  await page.locator(".heat canvas").focus();
  await page.keyboard.press("ArrowDown");
  await page.getByText("n9 GPU 0 · free").waitFor();
});

test("the heat map names its nodes, tells free from unknown from critical, and takes the keyboard", async (t) => {
  const targets = join(folder, "targets");
  await start(t, /ready/, "/usr/bin/python3", "tests/labs/fleet", "--port", "20990", "--targets", targets);
  const odd = await serve(t, (_, response) => response.end(gpuSeries("a-odd", 0, { GPU_UTIL: 0, FB_USED: 0 }) +
    gpuSeries("a-odd", 1, { FB_USED: 9000 }, ',pod="unread",namespace="x"') +
    gpuSeries("a-odd", 2, { GPU_UTIL: 90 }, ',pod="train",namespace="x"') +
    gpuSeries("a-odd", 5, { GPU_UTIL: 90, XID_ERRORS: 79 }, ',pod="train",namespace="x"')));
  const { page, go, complaints } = await open(t, ["--scrape-file", targets, "--scrape", odd]);
  const canvas = page.locator('canvas[data-drawn="516"]');
  const colours = () => canvas.evaluate((drawn: HTMLCanvasElement) =>
    [0, 1, 2, 3].map((cell) => drawn.getContext("2d")?.getImageData(cell * 22 + 10, 18, 1, 1).data.join()));
  await eventually(async () => assert.equal(new Set(await colours()).size, 4));
  assert.deepEqual((await page.locator(".heat .label").allTextContents()).slice(0, 2), ["a-odd", "gpu-0000"]);
  assert.deepEqual(await seriousFaults(page), []);
  await canvas.focus();
  for (const key of ["ArrowRight", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  await page.getByText("a-odd GPU 5 · busy · 90% · critical finding").waitFor();
  await page.keyboard.press("Enter");
  await shows(() => page.locator("tr[aria-current] td:first-child").allInnerTexts(), ["GPU 5"]);
  await go("");
  await canvas.click({ position: { x: 99 + 22 + 5, y: 15 + 22 + 5 } });
  await page.locator("tr[aria-current]").getByRole("link", { name: "research/notebook-0" }).waitFor();

  await go("nodes");
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("51–65 of 65").waitFor();
  await page.getByLabel("Name", { exact: true }).fill("gpu-");
  await page.getByText("1–50 of 64").waitFor();
  await go("sources");
  await page.getByLabel("Name, node or cause").fill(" GPU-0007 ");
  await shows(column(page, "Sources", "Nodes"), ["gpu-0007"]);
  await page.getByRole("link", { name: "gpu-0007" }).click();
  await page.getByRole("heading", { name: "gpu-0007" }).waitFor();
  assert.deepEqual(complaints, []);
});

test("at 512 nodes a touch names a device and offers a link, and slices lie inside their device", async (t) => {
  const unused = { GPU_UTIL: 0, FB_USED: 0 };
  const whole = Array.from({ length: 511 * 8 }, (_, at) => gpuSeries(`n${100 + Math.floor(at / 8)}`, at % 8, unused));
  const slices = [80, 0, 0].map((use, id) => gpuSeries("a-mig", 0, { FB_USED: 100 * use, FB_FREE: 9000 },
    `,GPU_I_ID="${id}",GPU_I_PROFILE="2g.20gb"${use ? ',pod="train",namespace="x"' : ""}`)
    .replace(/^DCGM_FI_DEV_FB_USED({.*}).*/, `$&\nDCGM_FI_PROF_GR_ENGINE_ACTIVE$1 ${use / 100}`));
  const exporter = await serve(t, (_, response) => response.end([...slices, ...whole].join("")));
  const { page, url } = await open(t, ["--scrape", exporter], phone);
  const canvas = page.locator('canvas[data-drawn="4089"]');
  await canvas.tap({ position: { x: 105, y: 1 } });
  await page.getByText(/a-mig GPU 0 · busy · .*3 slices: 1 busy, 2 free/).waitFor();
  await canvas.tap({ position: { x: 105, y: 100 } });
  const link = page.getByRole("link", { name: /^Open n\d+$/ });
  const [box, name] = [await link.boundingBox(), (await link.innerText()).replace("Open ", "")];
  assert.ok(box && box.height >= 44 && box.y + box.height <= phone.viewport.height, JSON.stringify(box));
  assert.equal(page.url(), url);
  await link.tap();
  await page.getByRole("heading", { name }).waitFor();

  await page.setViewportSize({ width: 1400, height: 1400 });
  await page.goBack();
  const colourAt = (x: number, y: number) => canvas.evaluate((drawn: HTMLCanvasElement, at) =>
    drawn.getContext("2d")?.getImageData(104 + at.x, at.y, 1, 1).data.join(), { x, y });
  const [device, busySlice, freeSlice, freeGpu] =
    await Promise.all([colourAt(3, 1), colourAt(0, 7), colourAt(3, 7), colourAt(44, 1)]);
  assert.equal(freeSlice, freeGpu);
  assert.equal(new Set([device, busySlice, freeSlice]).size, 3);
});

test("Nodes has busy and idle, fits the screen, and sorts by what it shows", async (t) => {
  const { page, go } = await open(t, ["--demo"]);
  const total = async (heading: string) => sum((await column(page, "Nodes", heading)()).map(figure));
  await eventually(async () => {
    await go("");
    const [busy, idle] = (await tile(page, "GPUs").locator("li").allTextContents()).map(figure);
    await go("nodes");
    await panel(page, "Nodes").locator("tbody tr").first().waitFor();
    assert.deepEqual([await total("Busy"), await total("Idle")], [busy, idle]);
  });
  const cut = await panel(page, "Nodes").locator(".scroller, td:first-child")
    .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).length);
  assert.equal(cut, 0);
  async function sorted(name: string, heading: string): Promise<string[]> {
    await panel(page, name).getByRole("button", { name: heading, exact: true }).click();
    await panel(page, name).locator("th[aria-sort]", { hasText: heading }).waitFor();
    await panel(page, name).locator("tbody tr").first().waitFor();
    return column(page, name, heading)();
  }
  const runsOf = (cells: string[]): string[] => cells.filter((cell, at) => cell !== cells[at - 1]);
  assert.deepEqual(runsOf(await sorted("Nodes", "Status")), ["down", "unhealthy", "unwatched", "up"]);
  for (const heading of ["Busy", "Idle", "Free"]) {
    const cells = await sorted("Nodes", heading);
    assert.deepEqual(runsOf(cells).slice(runsOf(cells).indexOf("0")), ["0", "–"], heading);
  }
  const models = ["A100-SXM4-80GB", "H100 80GB HBM3", "L40S", "MI210", "RTX 4090"];
  assert.deepEqual(runsOf(await sorted("Nodes", "Model")), models);
  await go("gpus");
  assert.deepEqual(runsOf(await sorted("GPUs", "Model")), models.slice(0, 2));
});

test("a down node's unknowns are not 0, memory is filtered in GiB, and a source lists its nodes", async (t) => {
  const { page, go } = await open(t, ["--demo"]);
  await go("nodes?q=h100-05");
  for (const heading of ["Allocated", "Busy", "Idle", "Free", "Memory allocated", "Memory used", "Utilization"])
    await shows(column(page, "Nodes", heading), ["–"], heading);
  await go("nodes/demo-h100-05");
  await shows(() => stat(page, "GPUs allocated").textContent(), "– / 8");
  await go("nodes");
  for (const [least, sizes] of [["80", ["80 GiB"]], ["79.6", ["80 GiB", "79.6 GiB"]]] as const) {
    await page.getByLabel("Least GiB a GPU").fill(least);
    await shows(async () => [...new Set(await column(page, "Nodes", "Memory a GPU")())], sizes);
  }
  await go("sources");
  await page.getByRole("link", { name: "13 nodes" }).click();
  await shows(() => panel(page, "Nodes").locator("tbody tr").count(), 13);
});

test("a hub with no GPUs shows the next step and why its source fails, and fills in by itself", async (t) => {
  let reply: string | undefined = undefined;
  const exporter = await serve(t, (_, response) => response.writeHead(reply ? 200 : 503).end(reply));
  const { page } = await open(t, ["--scrape", exporter], phone);
  await panel(page, "No GPUs yet").getByText("gpusight init hub.yml").waitFor();
  await panel(page, "What this hub reads").getByText(/503/).waitFor();
  assert.deepEqual(await seriousFaults(page), []);
  reply = gpuSeries("n1", 0, { GPU_UTIL: 0, FB_USED: 0, FB_FREE: 1000 });
  await panel(page, "No GPUs yet").waitFor({ state: "detached" });
});

/** What every page shares. */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { binary, column, eventually, folder, gpuSeries, open, panel, phone, seriousFaults, serve, shows, stat } from "./session";

test("every page agrees with the API, is accessible in both themes, and has a time range only where it applies", async (t) => {
  const { page, go, complaints, api } = await open(t, ["--demo"]);
  const fields = (route: string, field: string) => async () =>
    (await api(route)).items.map((one: Record<string, unknown>) => `${one[field]}`);
  const text = (selector: string) => () => page.locator(selector).first().textContent();
  const [{ id, summary }] = (await api("findings?kind=xid")).items;
  const pages: Record<string, [shown: () => Promise<unknown>, told: () => Promise<unknown>, ranges: number]> = {
    "": [() => stat(page, "GPUs allocated").textContent(), async () => `${(await api("cluster")).gpus.allocated} / 82`, 1],
    nodes: [column(page, "Nodes", "GPUs"), fields("nodes", "gpus"), 0],
    "nodes/demo-h100-04?gpu=3": [column(page, "GPUs", "Serial"), fields("gpus?node=demo-h100-04", "serial"), 1],
    "gpus?state=busy": [column(page, "GPUs", "State"), async () => Array((await api("cluster")).gpus.busy).fill("busy"), 0],
    jobs: [column(page, "Jobs", "GPUs now"), fields("workloads?fold=true", "gpus_allocated"), 0],
    "jobs?past=yes": [column(page, "Jobs", "Name"), fields("workloads?since=7d&limit=50&fold=true", "name"), 1],
    "jobs/interactive": [text(".verdict"), async () => (await api("workloads/interactive")).verdict, 1],
    "jobs/distill": [text(".badge"), async () => "pending", 0],
    queue: [column(page, "Partitions", "GPUs allocated"), async () => ["5", "23"], 0],
    users: [column(page, "Users", "GPUs"), fields("users?sort=-gpus", "gpus"), 0],
    "users/nlp1": [column(page, "Processes now", "PID"), fields("processes?user=nlp1", "pid"), 1],
    "groups/vision": [column(page, "Running and waiting", "Status"), async () => ["running", "running", "pending"], 1],
    quotas: [column(page, "Quotas", "Used"), fields("quotas", "used"), 1],
    "cost?by=user": [column(page, "GPU-hours and money", "Name"), fields("report?by=user", "key"), 1],
    incidents: [column(page, "Incidents", "Severity"), fields("incidents", "severity"), 0],
    findings: [column(page, "Findings", "Severity"), fields("findings", "severity"), 0],
    "findings?past=yes": [column(page, "Findings", "Finding"), fields("findings?state=closed&since=30d&limit=50", "summary"), 1],
    [`findings/${id}`]: [text(".verdict"), async () => summary, 1],
    sources: [column(page, "Sources", "Name"), fields("sources", "name"), 0],
    "no/where": [text("h1"), async () => "No such page", 0],
    "users/nobody": [text(".empty"), async () => "No user of this name is known, now or in the past.", 0],
  };
  for (const [place, [shown, told, ranges]] of Object.entries(pages)) {
    await go(place);
    await eventually(async () => assert.deepEqual(await shown(), await told(), place));
    await shows(() => page.getByText("Loading…").count(), 0, place);
    await page.getByText("Simulated demo fleet").waitFor();
    assert.equal(await page.getByLabel("Time range").count(), ranges, place);
    assert.doesNotMatch(await page.locator("main").innerText(), /\d [KMT]iB|\d GB(?! )/, place);
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      assert.deepEqual(await seriousFaults(page), [], `${place}, ${colorScheme}`);
    }
  }
  assert.deepEqual(complaints, []);
  assert.ok(gzipSync(readFileSync(join(dirname(binary), "web/app.js"))).length < 150_000);
});

test("on a phone, under a proxy's sub-path, nothing overflows and the telling columns come first", async (t) => {
  const { page, url, complaints } = await open(t, ["--demo"], phone);
  const proxy = await serve(t, (request, response) => {
    if (!request.url?.startsWith("/under/")) return void response.writeHead(404).end();
    get(url + request.url.slice(7), (reply) => reply.pipe(response.writeHead(reply.statusCode ?? 0, reply.headers)))
      .on("error", () => response.end());
  });
  const first = { nodes: "Name,Status,Free", jobs: "Name,Status,Utilization, whole run", cost: "Name,Held,Cost",
    quotas: "Quota,Resource,Max", users: "Name,GPUs,Idle GPUs", "": "Severity,Incident,Remedy" };
  for (const [place, headings] of Object.entries(first)) {
    await page.goto(`http://${proxy}/under/#/${place}`);
    await shows(async () => (await page.locator("th").allTextContents()).slice(0, 3).join(), headings);
    await shows(() => page.getByText("Loading…").count(), 0);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375, place);
  }
  assert.deepEqual(complaints, []);
});

test("a long name pushes no column off the screen", async (t) => {
  const long = "very-long-".repeat(24);
  const exporter = await serve(t, (_, response) =>
    response.end(gpuSeries(`${long}node`, 0, { GPU_UTIL: 90, FB_USED: 9000 }, `,pod="${long}pod",namespace="${long}space"`)));
  const { page, go } = await open(t, ["--scrape", exporter], { viewport: { width: 1280, height: 800 } });
  for (const place of ["jobs", "nodes", "users", "gpus", "sources", "cost?by=workload", `nodes/${long}node`]) {
    await go(place);
    await page.locator("td", { hasText: long }).first().waitFor();
    const hidden = await page.locator(".scroller, html")
      .evaluateAll((all) => all.map((one) => one.scrollWidth - one.clientWidth));
    assert.equal(Math.max(...hidden), 0, place);
  }
});

test("dates follow the browser's locale, in charts too", async (t) => {
  const { page, go } = await open(t, ["--demo"], { locale: "ja-JP" });
  await page.addInitScript(`window.drawn = [];
    const fill = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (...given) { drawn.push(given[0]); fill.apply(this, given); };`);
  await page.reload();
  await eventually(async () => assert.match(await page.evaluate("drawn.join()"), /\d+月\d+日/));
  assert.doesNotMatch(await page.evaluate("drawn.join()"), /[ap]m|\d\/\d/i);
  await go("jobs");
  await eventually(async () => assert.match((await column(page, "Jobs", "Start")())[0], /\d+月\d+日\s\d+:\d\d$/));
});

test("an old answer stays only under its own heading, with its age", async (t) => {
  const { page, hub, go } = await open(t, ["--demo"]);
  const rows = () => page.locator("tbody tr").count();
  await go("cost");
  await panel(page, "GPU-hours and money").getByRole("link", { name: "language" }).waitFor();
  await go("cost?range=soon");
  await page.getByText("from (in Unix seconds, or as a date)").first().waitFor();
  const billed = await panel(page, "GPU-hours and money").locator("tbody tr").count();
  assert.deepEqual([billed, await stat(page, "Held").textContent()], [0, "–"]);
  await go("nodes");
  await shows(rows, 13 + 1);
  hub.kill();
  await panel(page, "Nodes").getByText(/^Shown as of .*, \d+s ago\. The hub does not answer/).waitFor();
  assert.match(await page.getByRole("alert").innerText(), /out of date: as of .*ago/);
  await page.getByRole("button", { name: "Unhealthy" }).click();
  await panel(page, "Nodes").getByText("The hub does not answer.", { exact: true }).waitFor();
  assert.deepEqual(await column(page, "Nodes", "Name")(), []);
});

test("it asks for a token, is live, and keeps names as text", async (t) => {
  let utilization = 90;
  const exporter = await serve(t, (_, response) => response.end(gpuSeries("n", 0, { GPU_UTIL: utilization }, ',pod="<script>"')));
  writeFileSync(join(folder, "token"), "open-sesame\n");
  const { page } = await open(t, ["--scrape", exporter, "--token-file", join(folder, "token")]);
  for (const token of ["wrong", "open-sesame"]) {
    await page.getByLabel("token").fill(token);
    await page.keyboard.press("Enter");
    await page.getByText(token === "wrong" ? "refused that token" : "<script>").waitFor();
  }
  utilization = 0;
  await page.locator(".tile.idle").waitFor();
  await page.getByRole("link", { name: "Work" }).click();
  await shows(() => page.getByRole("navigation", { name: "Pages" }).getByRole("link").allTextContents(), ["Jobs", "Users"]);
});

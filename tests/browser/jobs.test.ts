/** Jobs, one job, and the search. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { column, eventually, figure, gpuSeries, open, panel, serve, shows, tile } from "./session";

test("search finds ended jobs and Slurm's numbers, the exact one first, and never an earlier query's", async (t) => {
  const { page } = await open(t, ["--demo"]);
  const box = page.getByRole("combobox", { name: "Search" });
  const found = page.getByRole("search").getByRole("option");
  await box.waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type(" 41597 ");
  await shows(() => found.allTextContents(), ["llm-pretrain slurm:41597, succeeded"]);
  await box.fill("VISION");
  await shows(() => found.allTextContents(), ["vision group", "vision quota", "vision2 user"]);
  let answer!: () => void;
  const held = new Promise<void>((resolve) => (answer = resolve));
  await page.route(/search=l40s/, (route) => held.then(() => route.continue()));
  await box.fill("l40s");
  await page.keyboard.press("Enter");
  assert.equal(await found.filter({ hasText: "vision" }).count(), 0);
  answer();
  await page.getByRole("heading", { name: "demo-l40s-01" }).waitFor();
});

test("filters offer what exists, ignore letter case and spaces, and Duration sorts by duration", async (t) => {
  const { page, go, api } = await open(t, ["--demo"]);
  const names = column(page, "Jobs", "Name");
  await go("jobs");
  await page.getByLabel("Namespace").click();
  await shows(() => page.locator("#values-of-namespace option").evaluateAll((all) => all.map((one) => one.getAttribute("value"))),
    ["inference", "research"]);
  await page.getByLabel("User").fill("  NLP1 ");
  await shows(names, ["llm-pretrain", "llm-ablation", "tokenizer-eval"]);
  assert.deepEqual(await panel(page, "Jobs").locator("td:first-child p").allTextContents(), ["41600", "47001", "46600"]);
  assert.deepEqual((await column(page, "Jobs", "Start")()).map((text) => text !== "–"), [true, false, true]);
  assert.deepEqual((await column(page, "Jobs", "End")()).map((text) => text !== "–"), [false, false, true]);
  await page.getByLabel("User").fill("");
  // Every Kubernetes job of `research` mentions it, and has it in its id.
  await page.getByLabel("Name or number").fill("Search ");
  await shows(async () => [...new Set(await names())], ["lr-search"]);
  await page.getByLabel("Name or number").fill("");
  await page.getByRole("button", { name: "Each task" }).click();
  for (const [state, count] of Object.entries<number>((await api("cluster")).workloads)) {
    await page.getByLabel("State").selectOption(state);
    const lingering = state === "running" ? 1 : 0;
    const expected = [...Array(lingering).fill("over, holding"), ...Array(count - lingering).fill(state)];
    await shows(async () => (await column(page, "Jobs", "Status")()).sort(), expected, state);
  }
  await go("jobs?user=nlp1&past=yes");
  await page.getByRole("button", { name: "Duration" }).click();
  await shows(column(page, "Jobs", "Duration"), [...Array(4).fill("1d 22h"), "1d 3h", "9h 0m", "–"]);

  // A sweep is one row, its page says which tasks failed and why, and two runs stand side by side.
  await go("jobs?q=lr-search");
  await shows(column(page, "Jobs", "Name"), ["lr-search"]);
  await page.getByRole("link", { name: "lr-search" }).click();
  await page.getByText("9 tasks: 1 running, 2 succeeded, 3 failed, 3 cancelled.").waitFor();
  await shows(column(page, "Why tasks failed", "Why"), ["the time limit", "exit code 1", "out of host memory"]);
  await shows(column(page, "Why tasks failed", "Indexes"), ["1", "4", "7"]);
  await shows(async () => (await column(page, "Runs", "Name")()).length, 9);
  await page.getByRole("link", { name: "Task 4, failed" }).click();
  await page.getByLabel("Another run").fill("45592");
  await page.getByRole("button", { name: "Compare" }).click();
  await page.getByText("45592 is a sweep, not one run.").waitFor();
  await page.getByLabel("Another run").fill("45592_3");
  await page.getByRole("button", { name: "Compare" }).click();
  const cells = (title: string): Promise<string[]> =>
    page.getByRole("row").filter({ has: page.getByText(title, { exact: true }) }).getByRole("cell").allTextContents();
  await shows(() => cells("State"), ["State", "failed", "cancelled", "differs"]);
  assert.deepEqual(await cells("GPUs"), ["GPUs", "1", "1", "same"]);
});

test("a list of suggestions is asked for only when it is opened, and dropped when it is left", async (t) => {
  const { page, go, complaints } = await open(t, ["--demo"]);
  const asked: string[] = [];
  page.on("request", (request) => asked.push(...(/values=\w+|by=group&since=1y/.exec(request.url()) ?? [])));
  for (const [place, label, query, offered] of [["jobs?past=yes", "User", "values=user", "nlp1"],
    ["nodes", "Name", "values=name", "demo-h100-02"], ["quotas", "Namespace", "values=group", "research"],
    ["findings", "Kind", "values=kind", "idle"], ["sources", "Kind", "values=kind", "demo"],
    ["review", "Group", "by=group&since=1y", "vision"]]) {
    asked.length = 0;
    await go(place);
    await page.locator("tbody tr").first().waitFor();
    assert.deepEqual(asked, [], place);
    await page.getByRole("combobox", { name: label, exact: true }).focus();
    const options = () => page.locator("option").evaluateAll((all: HTMLOptionElement[]) => all.map(({ value }) => value));
    await eventually(async () => assert.ok((await options()).includes(offered), place));
    assert.deepEqual(asked, [query], place);
  }
  assert.deepEqual(complaints, []);

  await page.route(/values=user/, () => undefined);
  await go("jobs");
  await Promise.all([page.waitForRequest(/values=user/), page.getByLabel("User").focus()]);
  await Promise.all([page.waitForEvent("requestfailed", (request) => request.url().includes("values=user")),
    page.getByLabel("User").blur()]);
});

test("a job's charts are of its own run, and a pending job says why it waits, for what and since when", async (t) => {
  const { page, go } = await open(t, ["--demo"]);
  await go("jobs?range=15m&state=failed");
  await page.getByRole("link", { name: "tokenizer-eval" }).click();
  await page.locator("figure", { hasText: "Utilization" }).getByText(/GPU 3 \d+%/).waitFor();
  assert.equal(await page.getByText("Nothing was read").count(), 0);
  await go("jobs/41600");
  const legend = page.locator("figure", { hasText: "Utilization" }).locator(".legend li");
  await shows(async () => (await legend.allTextContents()).map((text) => text.replace(/ \d+%$/, "")),
    ["Median", "demo-h100-02 GPU 5", "The middle 80% of GPUs"]);
  const map = page.locator("figure", { hasText: "GPUs over time" });
  await shows(async () => new Set(await map.locator(".strip li").allTextContents()).size, 16);
  await map.getByRole("img", { name: /in 15 rows/ }).hover();
  await map.getByText(/ GPU \d · .* · (\d+%|not read)$/).waitFor();
  await go("jobs/47002");
  await page.getByText(/^Waiting: it is next, once enough GPUs.* It asked for 16 GPUs\. It has waited 2\.4 hours\.$/).waitFor();
  await page.getByText("Waiting since").waitFor();
  await go("jobs/distill");
  await page.getByText("Waiting: no node that it may use has enough free GPUs.").waitFor();
  await go("jobs/finetune-599");
  await shows(column(page, "Instances", "Peak memory on a GPU"), ["64 GiB", "64 GiB"]);
  assert.ok((await column(page, "Instances", "Mean utilization")()).map(figure).every((mean) => mean > 70 && mean < 100));
});

test("a job's page shows the time that was not read", async (t) => {
  const exporter = await serve(t, (_, response) => response.end(
    [0, 1, 2, 3].map((index) => gpuSeries("n1", index, { FB_USED: 9000 }, ',pod="train",namespace="ml"')).join("")));
  const { page, go } = await open(t, ["--scrape", exporter]);
  await go("jobs/train");
  await eventually(async () => assert.ok(figure(await tile(page, "GPU time").getByText("not read").textContent()) > 0));
  await tile(page, "Mean utilization").getByText("not read are left out").waitFor();
});

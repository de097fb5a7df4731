/** Queue and Quotas, and what else a scheduler tells of. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import {
  column, eventually, folder, gpuSeries, open, panel, playSlurm, seriousFaults, serve, shows, start, tile,
} from "./session";

const now = Math.floor(Date.now() / 1000);
const job = (number: number, Name: string, gpus: number, more: object) =>
  ({ JobID: number, JobArrayID: number, Name, NumNodes: 1, SubmitTime: now - 60, "tres-alloc": `gres/gpu=${gpus}`, ...more });
const waiting = (number: number, name: string, Reason: string) => job(number, name, 2, { State: "PENDING", Reason });

test("the queue counts only what Slurm gave, links to exact rows, and says when it is stale", async (t) => {
  const slurm = playSlurm();
  const squeue = [job(1, "train", 1, { State: "RUNNING", StartTime: now, NodeList: "g1", QOS: "normal" }),
    waiting(2, "Resources", "Priority"), waiting(3, "third", "Resources"), waiting(4, "fourth", "None")];
  const quotas = { "sacctmgr qos": "Name|GrpTRES\nnormal|gres/gpu=16\n", sacctmgr: "Account|User|ParentName|GrpTRES\n" };
  slurm.answer({ squeue, ...quotas });
  const exporter = await serve(t, (_, response) =>
    response.end([0, 1, 2, 3].map((index) => gpuSeries("g1", index, { GPU_UTIL: 90, FB_USED: 9000 })).join("")));
  const flags = ["--slurm", "--no-find-exporters", "--slurm-interval", "1s", "--scrape", exporter];
  const { page, go, api } = await open(t, flags, slurm);
  await shows(async () => (await api("cluster")).gpus.allocated, 4);
  await page.getByRole("link", { name: "Work", exact: true }).click();
  await page.getByRole("link", { name: "Queue" }).click();
  await shows(column(page, "Partitions", "GPUs allocated"), ["1"]);
  for (const [reason, name] of [["Resources", "third"], ["None", "fourth"]]) {
    await go("queue");
    await page.getByRole("link", { name: reason }).click();
    await shows(column(page, "Jobs", "Name"), [name]);
  }

  await page.getByRole("link", { name: "fourth" }).click();
  await page.locator(".verdict", { hasText: "Waiting" }).waitFor();
  slurm.answer({ squeue: squeue.slice(0, 3), ...quotas });
  await page.getByText(/no workload has the id|never started/).waitFor();
  assert.equal(await page.locator(".badge.pending").count(), 0);

  await go("quotas");
  await shows(column(page, "Quotas", "Of the max"), ["6%"]);
  slurm.hang();
  await shows(column(page, "Quotas", "Of the max"), ["stale"]);
  await go("queue");
  await page.getByRole("status").getByText(/last answered at .* ago, so what it told of is stale/).waitFor();
  await panel(page, "Waiting jobs").getByText("stale").waitFor();
  assert.deepEqual(await seriousFaults(page), []);
});

test("no limit is not unknown, and a quota of two namespaces opens the jobs of both", async (t) => {
  const { page, go, api } = await open(t, ["--demo"]);
  await go("quotas?q=gpus");
  await shows(column(page, "Quotas", "Max"), ["8", "no limit"]);
  await go("quotas");
  await page.getByRole("link", { name: "inference, research" }).click();
  await shows(column(page, "Jobs", "Name"),
    (await api("workloads?scheduler=kubernetes")).items.map(({ name }: { name: string }) => name));
});

const skip = !process.env.CI && !existsSync("build/conda/kube/.installed") && "needs conda-forge's programs, and so micromamba";

test("jobs keep their namespace under --group-label, and a quota's chart comes into view", { skip }, async (t) => {
  const [said, lab] = await start(t, /config \S+/, "/usr/bin/python3", "tests/browser/kube_lab.py", folder);
  const flags = ["--kube", "--kubeconfig", said.slice("config ".length), "--group-label", "team"];
  const { page, go, api } = await open(t, flags, { viewport: { width: 1400, height: 600 } });
  await go("jobs?sort=name");
  await shows(column(page, "Jobs", "Group"), ["vision", "vision"]);
  await shows(column(page, "Jobs", "Namespace"), ["alpha", "beta"]);
  await page.getByLabel("Namespace").fill("Beta ");
  await shows(column(page, "Jobs", "Name"), ["in-beta"]);

  await go("quotas");
  await page.getByRole("button", { name: "Max", exact: true }).click();
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("51–80 of 80").waitFor();
  await page.getByRole("row", { name: /^q13 beta/ }).getByRole("link", { name: "q13" }).click();
  const chart = page.locator("figure", { hasText: "q13 in beta: nvidia.com/gpu" });
  await chart.getByText("max 14").waitFor();
  await eventually(async () => assert.ok(((await chart.boundingBox())?.y ?? 600) < 450));
  assert.equal(await page.locator("[aria-sort=descending]").textContent(), "Max");
  await page.getByText("51–80 of 80").waitFor();
  await page.getByLabel("Namespace").fill(" ALPHA");
  await shows(column(page, "Quotas", "Namespace or account"), Array(40).fill("alpha"));

  const costOfAlpha = async () =>
    (await api("report?by=workload")).items.find(({ name }: { name: string }) => name === "in-alpha");
  await eventually(async () => assert.ok((await costOfAlpha()).gpu_seconds > 0));
  lab.kill("SIGUSR1");
  await t.test("the cost row of a pod that was made again opens the run that cost it", async () => {
    await eventually(async () => assert.match((await costOfAlpha()).key, /@\d+$/));
    await go("cost?by=workload");
    await page.getByRole("link", { name: "in-alpha" }).click();
    await tile(page, "Cost").waitFor();
    await page.getByRole("link", { name: "k8s:alpha:Pod:in-alpha", exact: true }).click();
    await page.locator(".badge.pending").waitFor();
    await page.getByRole("link", { name: (await costOfAlpha()).key }).waitFor();
  });
  await t.test("a reason opens a job that runs with one worker waiting, and a phone shows what it means", async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    await go("queue");
    for (const name of ["Waiting jobs", "Pending pods"]) {
      const box = await panel(page, name).getByText("no node that it may use has enough free GPUs").boundingBox();
      assert.ok(box && box.x >= 0 && box.x + box.width <= 390, name);
    }
    await page.getByRole("row", { name: /^Unschedulable/ }).getByRole("link", { name: "1", exact: true }).click();
    await shows(column(page, "Jobs", "Name"), ["half"]);
    const { items } = await api("workloads?waiting=true&sort=name");
    assert.deepEqual(items.map(({ name, state }: Record<string, string>) => `${name} ${state}`),
      ["half running", "in-alpha pending"]);
  });
});

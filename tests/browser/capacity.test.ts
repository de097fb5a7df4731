/** Where to run now, and whether to buy more. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { column, eventually, figure, open, panel, phone, seriousFaults, shows, stat, sum, tile } from "./session";

interface Waiter { submitted_at: number | null; started_at: number | null; gpus_requested: number; reason: string | null }

function hoursWaited({ submitted_at: submitted, started_at: started, gpus_requested: gpus, reason }: Waiter, from: number,
  to: number): number {
  if (submitted === null || reason === "Dependency") return 0;
  return (gpus * Math.max(0, Math.min(started ?? to, to) - Math.max(submitted, from))) / 3600;
}

test("the link keeps what was asked for, and a miss names the idle holders", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"]);
  const question = "Where can I run now?";
  await go("nodes");
  await page.getByLabel("How many").fill("2");
  const nodes = (await api("free?gpus=2")).items.map(({ node }: { node: string }) => node);
  assert.ok(nodes.length);
  await shows(column(page, question, "Node"), nodes);
  await page.reload();
  await shows(column(page, question, "Node"), nodes);
  await page.getByLabel("How many").fill("64");
  await panel(page, question).getByText("Nothing fits now. These are nearest.").waitFor();
  assert.deepEqual([await seriousFaults(page), complaints], [[], []]);
});

test("capacity shows the API's figures, for all models and for one, on a phone", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"], phone);
  const { items, totals } = await api("capacity");
  const gpus = async () => figure(await stat(page, "In service").textContent());
  const needed = async () => figure(await stat(page, "Needed").textContent());
  await go("capacity");
  await shows(gpus, totals.in_service_gpus);
  await shows(needed, totals.needed_gpus);
  const patient = (await api("capacity?wait_limit=1d")).totals.needed_gpus;
  assert.ok(patient > 0 && patient < totals.needed_gpus);
  await page.getByRole("group", { name: "Start jobs within" }).getByRole("button", { name: "1 day" }).click();
  await shows(needed, patient);
  await page.reload();
  await shows(needed, patient);
  await panel(page, "In plain words").getByText(/cured without buying/).waitFor();
  assert.match(await tile(page, "In service").innerText(), /GPUs; about \d+ held now/);
  await panel(page, "By model").getByRole("link").last().click();
  await shows(gpus, items.at(-1).in_service_gpus);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
  assert.deepEqual([await seriousFaults(page), complaints], [[], []]);

  await t.test("the GPU-hours waited are those of the jobs, in each period", async () => {
    // The demo's older days are read every few minutes, so the two differ a little.
    const jobs: Waiter[] = (await api("workloads?since=8d&limit=5000")).items;
    for (const range of ["6h", "24h", "7d"]) {
      const { from, to } = await api(`capacity?since=${range}`);
      const own = sum(jobs.map((job) => hoursWaited(job, from, to)));
      await go(`capacity?from=${from}&to=${to}`);
      await eventually(async () => {
        const said = /Jobs waited for ([\d.]+) GPU-hours/.exec(await panel(page, "In plain words").innerText());
        assert.ok(Math.abs(Number(said?.[1]) - own) < 0.03 * own, `${range}: ${said?.[1]} against ${own}`);
      });
    }
  });

  await t.test("an hour is not judged", async () => {
    await go("capacity?range=1h");
    await page.getByText("This period is too short to size a cluster by.").waitFor();
    assert.equal(await stat(page, "Needed").textContent(), "–");
    assert.doesNotMatch(await panel(page, "In plain words").innerText(), /is short by|in service|would have started/);
  });
});

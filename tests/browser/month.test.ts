/** One month has one total on the Cost page. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { binary, column, folder, open, panel, playSlurm, shows, stat, tile } from "./session";

const today = new Date();
const startOf = (monthsAgo: number): number => Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - monthsAgo, 3) / 1000;
const [earlier, later] = [3, 2].map((ago) => new Date(startOf(ago) * 1000).toISOString().slice(0, 7));

const job = (id: number, monthsAgo: number, hours: number, account: string, node = "h1") => ({
  JobIDRaw: id, JobID: id, JobName: `run-${id}`, State: "COMPLETED", Submit: startOf(monthsAgo), Start: startOf(monthsAgo),
  End: startOf(monthsAgo) + 3600 * hours, NodeList: node, User: "ana", Account: account, Partition: "main",
  AllocTRES: "cpu=1,gres/gpu=1" });

test("cost, statement and budgets are of the month in the box, and what differs is explained", async (t) => {
  const slurm = playSlurm();
  const sinfo = [["h1", "h100"], ["a1", "a100"]].map(([name, kind]) =>
    ({ NodeList: name, NodeAddr: "127.0.0.1", Partition: "main*", StateLong: "idle", Gres: `gpu:${kind}:4` }));
  const data = mkdtempSync(join(folder, "books-"));
  async function start(sacct: object[]) {
    slurm.answer({ sinfo, sacct });
    const opened = await open(t, ["--slurm", "--scrape-port", "1", "--backfill", "130d", "--price", "H100=€1.004", "--timezone",
      "UTC", "--budgets", "vision=700,*=50", "--cluster", "lab", "--data", data], { path: slurm.path });
    await shows(async () => (await opened.api("sources?kind=backfill")).items[0]?.progress, 1);
    return opened;
  }
  const jobs = [job(1, 3, 100, "vision"), job(2, 2, 1, "vision"), job(3, 2, 1, "nlp"), job(4, 2, 4, "speech", "a1")];
  const first = await start(jobs);
  await first.go(`cost?month=${later}`);
  await shows(column(first.page, "GPU-hours and money", "Cost"), ["–", "€1.00", "€1.00"]);
  assert.equal(await stat(first.page, "Cost").textContent(), "€2.00");
  await shows(() => panel(first.page, "Cost by day").locator("li b").allTextContents(), ["€1.00", "€1.00", "–"]);
  assert.equal(await stat(first.page, "Cost of idle").textContent(), "–");
  await first.page.getByText("how much time was free or unavailable is not known").waitFor();
  assert.equal(await panel(first.page, "From cost to statement").count(), 0);
  execFileSync(binary, ["close", earlier, "--yes", "--hub", first.url], { stdio: "pipe" });
  await new Promise((resolve) => first.hub.once("exit", resolve).kill());

  const { page, go, complaints } = await start([...jobs, job(5, 3, 500, "vision")]);
  async function save(button: string): Promise<[string, string]> {
    const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: button }).click()]);
    return [file.suggestedFilename(), readFileSync(await file.path(), "utf8")];
  }
  await go("cost?cluster=lab");
  await page.getByLabel("Statement of").selectOption(earlier);
  await shows(() => page.getByLabel("Month", { exact: true }).inputValue(), earlier);
  await shows(column(page, "From cost to statement", "Amount"), ["€602.40", "-€502.00", "€100.40"]);
  await page.getByLabel("Month", { exact: true }).fill(later);
  await shows(column(page, "From cost to statement", "Amount"), ["€2.00", "€502.00", "€504.00"]);
  await shows(column(page, "Budgets", "Spent"), ["€503.00", "€1.00", "–"]);
  assert.match(await panel(page, "Budgets").innerText(), new RegExp(`statement of ${later}[^]*4 h with no price`));
  assert.match(await tile(page, "Change in the bill").innerText(), new RegExp(`\\+402%[^]*€100.40 in ${earlier}`));
  const [name, saved] = await save("Save as Page");
  assert.equal(name, `gpusight-${later}-lab.html`);
  assert.match(saved, new RegExp(`402% more than [^<]*${earlier}[^<]*€100.40`));
  assert.match(await tile(page, "Change in the bill").innerText(), /−98% without their adjustments of €502.00 and €0.00/);
  assert.match(saved, /Without adjustments of €502.00 in [^<]*, it is 98% less/);
  assert.equal((await save("Download CSV"))[0], `gpusight-by-group-${later}-lab.csv`);

  await panel(page, "Statement").getByRole("link", { name: "vision" }).click();
  await panel(page, "Users").waitFor();
  assert.equal(await page.getByRole("combobox", { name: "Cluster" }).inputValue(), "lab");
  await page.getByRole("navigation").getByRole("link", { name: "Money" }).click();
  await panel(page, "Statement").getByText("Only the time in lab.").waitFor();
  assert.deepEqual(complaints, []);
});

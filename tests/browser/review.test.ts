/** The review in the dashboard, and on paper. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { column, figure, open, panel, phone, playSlurm, seriousFaults, shows, sum } from "./session";

const got = "What did we get?";

async function assertOnePage(page: Page, html: string): Promise<Page> {
  const paper = await page.context().browser()?.newPage();
  assert.ok(paper);
  await paper.setContent(html);
  for (const format of ["A4", "Letter"]) {
    const pdf = await paper.pdf({ format });
    assert.equal(pdf.toString("latin1").match(/\/Type \/Page\b/g)?.length, 1, format);
  }
  return paper;
}

test("the demo's review adds up, follows its filters, links to its savings and is saved as one page", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"], { viewport: { width: 1280, height: 900 } });
  await go("review");
  const shares = async () => (await column(page, got, "Share")()).map((text) => (text.startsWith("<") ? 0 : figure(text)));
  await shows(async () => [sum((await shares()).slice(0, -1)), (await shares()).length], [100, 10]);
  assert.ok(await page.getByRole("banner").evaluate((header) => header.clientHeight < 100), "neither row of the bar wraps");
  assert.deepEqual(await seriousFaults(page), []);

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: /^Save/ }).click()]);
  const paper = await assertOnePage(page, readFileSync(await download.path(), "utf8"));
  assert.equal(await paper.locator("script, link, img, [href], [src]").count(), 0);

  const group = (await api("review")).savings.find((one: { group: string | null }) => one.group).group;
  await page.getByLabel("Group").focus();
  await page.getByLabel("Group").selectOption(group);
  await panel(page, `GPU review: ${group}`).waitFor();
  await shows(async () => (await shares()).length, 7);
  await page.setViewportSize(phone.viewport);
  await page.emulateMedia({ colorScheme: "dark" });
  await shows(() => page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
  assert.deepEqual(await seriousFaults(page), []);
  await panel(page, "What should we do?").getByRole("link").first().click();
  await page.waitForURL(/#\/(jobs|services|nodes)\/./);

  await go("review");
  const quarter = await page.getByLabel("Period", { exact: true }).locator("option", { hasText: /-Q\d/ }).first().textContent();
  await page.getByLabel("Period", { exact: true }).selectOption({ label: quarter ?? "" });
  await page.reload();
  await panel(page, `GPU review of ${quarter}`).waitFor();
  assert.deepEqual(complaints, []);
});

test("long names and seven GPU models that are all short still print on one page, as text", async (t) => {
  const slurm = playSlurm();
  const long = (start: string, at: number): string => `${start}${at}-${"WideName".repeat(12)}`;
  const models = [0, 1, 2, 3, 4, 5, 6];
  const sinfo = models.map((at) => ({ NodeList: `n${at}`, NodeAddr: "127.0.0.1", Partition: "main*", StateLong: "idle",
    Gres: `gpu:${long("m", at).toLowerCase()}:2` }));
  const now = Math.floor(Date.now() / 1000);
  // On each of 20 days, four jobs arrive at once and take turns on a node. The last runs out of time.
  const sacct = models.flatMap((at) => Array.from({ length: 80 }, (_, run) => {
    const Submit = now - (21 - Math.floor(run / 4)) * 86_400, Start = Submit + (run % 4) * 18_000, id = 1 + 100 * at + run;
    return { JobIDRaw: id, JobID: id, JobName: long("<script>", at), State: run % 4 === 3 ? "TIMEOUT" : "COMPLETED",
      Submit, Start, End: Start + 18_000, NodeList: `n${at}`, User: long("user", at), Account: long("group", at),
      Partition: "main", AllocTRES: "cpu=1,gres/gpu=2" };
  }));
  slurm.answer({ sinfo, sacct });
  const { page, url, api } = await open(t, ["--slurm", "--scrape-port", "1", "--backfill", "30d", "--price", "*=1234.5 CHF",
    "--public-url", "https://gpus.example.org"], { path: slurm.path });
  await shows(async () => (await api("sources?kind=backfill")).items[0]?.progress, 1);
  const html = await (await fetch(`${url}api/v1/review?since=10d&format=html`)).text();
  const paper = await assertOnePage(page, html);
  assert.equal(await paper.locator("script").count(), 0);
  assert.equal(await paper.locator('a[href^="https://gpus.example.org/#/jobs/"]', { hasText: "<script>" }).count(), 5);
  await paper.getByText("And 2 more models: yes for 2.").waitFor();
});

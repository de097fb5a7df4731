/** A link that says how many opens that many. */
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { figure, open } from "./session";

const lists = ["cluster", "mine", "nodes", "gpus", "jobs", "queue", "services", "users", "quotas", "cost", "capacity", "review",
  "incidents", "findings", "reliability", "sources", "account"];
const singles = ["nodes", "jobs", "sweeps", "compare", "services", "users", "groups", "incidents", "findings"];

/** "3", "All 12", "6 pending", "9 of 13 nodes" or "2 sick GPUs". */
const countPattern = /^(?:All )?(\d[\d,]*)(?: of [\d,]+)?(?: [A-Za-z-]+){0,3}$/;
const tries = 3;

interface Link { text: string; href: string }

/** Loads a page afresh, and waits until all that it asked for has come. */
function visitor(page: Page, url: string): (address: string) => Promise<void> {
  return async (address) => {
    await page.goto(`${url}#/no-such-page`);
    await page.getByRole("heading", { name: "No such page" }).waitFor();
    await page.goto(`${url}${address}`);
    await page.waitForFunction(() => document.querySelector("h1")?.textContent !== "No such page");
    await page.evaluate(async () => {
      const isLoading = (): boolean =>
        Reflect.get(window, "asking") > 0 || Boolean(document.querySelector("main")?.textContent?.includes("Loading…"));
      // One answer may lead to another question, a frame later.
      for (let quietFrames = 0; quietFrames < 3; quietFrames = isLoading() ? 0 : quietFrames + 1)
        await new Promise(requestAnimationFrame);
    });
  };
}

/** Runs in the page, before its own script. */
function countRequests(): void {
  const ask = window.fetch;
  let asking = 0;
  window.fetch = async (...request) => {
    Reflect.set(window, "asking", ++asking);
    try {
      const reply = await ask(...request);
      await reply.clone().arrayBuffer();
      return reply;
    } finally {
      Reflect.set(window, "asking", --asking);
    }
  };
}

const linksOn = (page: Page): Promise<Link[]> => page.locator("main a[href^='#/']").evaluateAll((all) =>
  all.map((link) => ({ text: link.textContent?.trim() ?? "", href: link.getAttribute("href") ?? "" })));

const kindOfSingle = (href: string): string | undefined => /^#\/(\w+)\/[^?]/.exec(href)?.[1];

/** A number that leads to one job, such as a task's index, is a name. */
const isCount = ({ text, href }: Link): boolean => countPattern.test(text) && !kindOfSingle(href);
const countIn = ({ text }: Link): number => figure(countPattern.exec(text)?.[1] ?? "");

/** In the panel that has the page's title, or else in the first with a table. */
const rowsOn = (page: Page): Promise<number> => page.evaluate(() => {
  const panels = [...document.querySelectorAll("main section")];
  const list = panels.find((each) => each.ariaLabel === document.querySelector("h1")?.textContent) ??
    panels.find((each) => each.querySelector("table"));
  const total = /of ([\d,]+)/.exec(list?.querySelector(".pager")?.textContent ?? "")?.[1];
  return total ? Number(total.replaceAll(",", "")) : list?.querySelector("tbody")?.rows.length ?? 0;
});

test("on every page of the demo, each link that is a count opens that many rows", { timeout: 300_000 }, async (t) => {
  const { page, url, api } = await open(t, ["--demo"], { viewport: { width: 1400, height: 2400 } });
  await page.addInitScript(countRequests);
  await page.reload();
  const visit = visitor(page, url);
  const [first, second] = (await api("workloads?state=running&limit=2")).items;
  const pages = [...lists.map((name) => `#/${name}`), `#/compare/${encodeURIComponent(first.id)}?with=${second.id}`];
  const counts = new Map<string, { from: string; link: Link }>();
  // It grows: the first link to each kind of single page joins it.
  for (const from of pages) {
    await visit(from);
    assert.notEqual(await page.locator("h1").textContent(), "No such page");
    for (const link of await linksOn(page)) {
      const kind = kindOfSingle(link.href);
      if (kind && !pages.some((known) => kindOfSingle(known) === kind)) pages.push(link.href);
      if (isCount(link)) counts.set(`${countIn(link)} ${link.href}`, { from, link });
    }
  }
  assert.deepEqual(singles.filter((kind) => !pages.some((known) => kindOfSingle(known) === kind)), []);
  assert.ok(counts.size >= 20, `only ${counts.size} counts were found`);
  t.diagnostic(`${counts.size} counts on ${pages.length} pages`);

  /** The demo moves, so a count that differs is read again. A wrong one differs every time. */
  async function mismatchOf(from: string, found: Link): Promise<string | undefined> {
    let link: Link | undefined = found;
    for (let tried = 1; link; tried++) {
      await visit(link.href);
      const rows = await rowsOn(page);
      if (rows === countIn(link)) return;
      if (tried === tries) return `"${link.text}" on ${from} opens ${link.href}, which has ${rows}`;
      await visit(from);
      link = (await linksOn(page)).find((each) => each.href === found.href && isCount(each));
    }
  }
  const mismatches = [];
  for (const { from, link } of counts.values()) mismatches.push(await mismatchOf(from, link));
  assert.deepEqual(mismatches.filter(Boolean), []);
});

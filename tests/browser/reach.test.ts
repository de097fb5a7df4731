/** All of a page can be reached: through the bar, by the keyboard, and on a phone. */
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { open, panel, phone, seriousFaults, shows } from "./session";

const loaded = async (page: Page) => {
  await page.locator("main .page > *").first().waitFor();
  await shows(() => page.getByText("Loading…").count(), 0);
};

/** True if the focused control is on the screen, and under nothing else. */
const isFocusSeen = (page: Page) => page.evaluate(() => {
  const focused = document.activeElement as HTMLElement;
  const box = focused.getClientRects()[0];
  return focused.contains(document.elementFromPoint(box.left + Math.min(8, box.width / 2), box.top + box.height / 2));
});

test("the bar has four sections, and the first finding is one Tab and Enter away", async (t) => {
  const { page, go, api } = await open(t, ["--demo"], { viewport: { width: 1280, height: 600 } });
  const links = (name: string) => page.getByRole("navigation", { name }).getByRole("link");
  const titles = (name: string) => async () => (await links(name).allTextContents()).map((text) => text.replace(/[\d!]+$/, ""));
  await shows(titles("Sections"), ["Fleet", "Work", "Money", "Health"]);
  const pages = { Work: ["Jobs", "Queue", "Services", "Users", "Quotas"], Money: ["Cost", "Capacity", "Review"],
    Fleet: ["Cluster", "Nodes", "GPUs"], Health: ["Incidents", "Findings", "Reliability", "Sources"] };
  for (const [section, own] of Object.entries(pages)) {
    await links("Sections").filter({ hasText: section }).click();
    await shows(async () => (await titles("Pages")()).filter((title) => title !== "Mine"), own);
    assert.equal(await page.locator("h1").textContent(), own[0]);
  }

  await go("findings");
  await page.reload();
  await loaded(page);
  await page.keyboard.press("Tab");
  assert.ok(await isFocusSeen(page));
  await page.keyboard.press("Enter");
  assert.ok(await isFocusSeen(page));
  const first = await panel(page, "Findings").locator("tbody a").first().getAttribute("href");
  await page.keyboard.press("Enter");
  await shows(async () => new URL(page.url()).hash, first);
  await shows(() => page.evaluate("document.activeElement.tagName"), "H1");
  assert.equal((await api(`findings?id=${first?.split("/").at(-1)}`)).total, 1);

  await go("jobs");
  await loaded(page);
  for (const key of [...Array(45).fill("Tab"), ...Array(40).fill("Shift+Tab")]) {
    await page.keyboard.press(key);
    assert.ok(await isFocusSeen(page), await page.evaluate("document.activeElement.outerHTML"));
  }
});

test("on a phone no cell is off the screen, and a long note widens no page", async (t) => {
  const { page, go, api, url } = await open(t, ["--demo"], phone);
  const [{ id, node, incident }] = (await api("findings?kind=xid")).items;
  const note = "unbroken".repeat(40);
  const post = (route: string, body: object) => fetch(`${url}api/v1/${route}`,
    { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
  assert.ok((await post(`findings/${id}/ack`, { note })).ok);
  assert.ok((await post("maintenance", { nodes: node, for: "1h", note })).ok);
  assert.ok((await post("credits", { group: "vision", amount: 5, note })).ok);
  const wanted = { quotas: "nvidia.com/gpu", cost: note, queue: "jobs of higher priority", nodes: "End it",
    [`nodes/${node}`]: note, [`findings/${id}`]: note, [`incidents/${incident}`]: note, findings: note, account: note,
    jobs: "llm-pretrain", gpus: node, services: "Services", capacity: "H100", reliability: node, sources: "demo" };
  for (const [place, text] of Object.entries(wanted)) {
    await go(place);
    await page.locator("main").getByText(text).first().waitFor({ state: "attached" });
    await loaded(page);
    await shows(() => page.locator("td, main p, main dd").evaluateAll((all) =>
      all.filter((one) => one.getBoundingClientRect().right > 375 || (one.matches("td") && one.scrollWidth > one.clientWidth + 1))
        .map((one) => one.textContent)), [], place);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375, place);
  }

  await go("jobs");
  const cost = panel(page, "Jobs").locator('td[data-title="Cost, whole run"]').first();
  await cost.waitFor({ state: "hidden" });
  await page.getByRole("button", { name: /^Show all \d+ columns/ }).tap();
  await cost.waitFor();
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await seriousFaults(page), []);
  }
});

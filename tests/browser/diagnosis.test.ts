import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { column, open, panel, seriousFaults, shows, stat } from "./session";

test("a job's page says how well it really ran, why it ended, and what happened meanwhile", async (t) => {
  const { page, go, complaints } = await open(t, ["--demo"]);
  await go("jobs/rl-rollout");
  await page.getByText(/^Underused: utilization was \d+%, but SM activity only 8%/).waitFor();
  await shows(() => stat(page, "SM activity").textContent(), "8%");
  await page.getByText("About the same SM activity as its last five.").waitFor();
  await go("jobs");
  await page.getByLabel("Cause").selectOption("hardware");
  await shows(column(page, "Jobs", "Name"), ["tokenizer-eval"]);
  await page.getByRole("link", { name: "tokenizer-eval" }).click();
  await page.locator(".verdict", { hasText: "This was not your code: demo-h100-04 GPU 3 had Xid 79" }).waitFor();
  await shows(column(page, "Events", "Kind"), ["finding opened", "finding opened", "job ended", "job started"]);
  assert.deepEqual([...(await seriousFaults(page)), ...complaints], []);
});

test("Reliability names the machine to pull, and a node's page has its events and its evidence", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"]);
  await page.getByRole("link", { name: /^Health/ }).click();
  await page.getByRole("link", { name: "Reliability" }).click();
  await panel(page, "To look at now").getByText("demo-h100-05 keeps failing").waitFor();
  await panel(page, "To look at now").getByText("demo-h100-02 has driver 570").waitFor();
  await shows(column(page, "Faults", "Faults"),
    (await api("reliability")).items.map(({ faults }: { faults: number }) => `${faults}`));
  await page.getByRole("button", { name: "GPU", exact: true }).click();
  await shows(column(page, "Faults", "Failed on"), ["demo-h100-04", "demo-a100-01"]);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await seriousFaults(page), []);
  }
  await go("nodes/demo-h100-04");
  await panel(page, "Events").getByRole("link", { name: /had Xid 79.*during/ }).waitFor();
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByText("Evidence for a vendor").click()]);
  const evidence = readFileSync(await file.path(), "utf8");
  assert.match(evidence, /DEMO165403537.*had Xid 79/);
  assert.doesNotMatch(evidence, /nlp1/);
  assert.deepEqual(complaints, []);
});

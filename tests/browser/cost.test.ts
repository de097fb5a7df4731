/** Cost, and the pages of users and groups. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { binary, column, eventually, figure, open, panel, shows, stat, sum, tile } from "./session";

const now = Math.floor(Date.now() / 1000);
const day = { from: now - 4 * 86_400, to: now - 3 * 86_400 };
const onThatDay = `from=${day.from}&to=${day.to}`;
const table = "GPU-hours and money";

test("the parts of the time held add up to it, in the tile and in each row", async (t) => {
  const { page, go } = await open(t, ["--demo"]);
  await go(`cost?by=user&${onThatDay}`);
  await tile(page, "Held").locator(".stack").waitFor();
  const parts = (await tile(page, "Held").locator("li").allTextContents()).map(figure);
  assert.equal(sum(parts), figure(await stat(page, "Held").textContent()));
  assert.equal(parts.filter((part) => part > 0).length, 3);
  const [held, ...columns] =
    await Promise.all(["Held", "Busy", "Under-used", "Idle", "Not read"].map((heading) => column(page, table, heading)()));
  assert.ok(held.length > 5);
  held.forEach((whole, row) =>
    assert.equal(sum(columns.map((cells) => figure(cells[row]))).toFixed(3), figure(whole).toFixed(3)));
});

test("the jobs under a total are those that made it, also for time with no user", async (t) => {
  const { page, go, api } = await open(t, ["--demo"]);
  for (const [by, name] of [["group", "language"], ["user", "bio1"], ["user", "(no user)"]]) {
    const { amount } = (await api(`report?${by}=${name}&amounts=true&${onThatDay}`)).totals;
    await go(`cost?by=${by}&${onThatDay}`);
    await panel(page, table).getByRole("link", { name, exact: true }).click();
    await shows(async () => figure(await stat(page, "Cost").textContent()), amount, name);
    const costs = (await column(page, "Jobs", "Cost")()).map(figure);
    if (await page.getByRole("button", { name: "Next" }).count()) {
      await page.getByRole("button", { name: "Next" }).click();
      await page.getByText(/^21–/).waitFor();
      costs.push(...(await column(page, "Jobs", "Cost")()).map(figure));
    }
    assert.equal(sum(costs).toFixed(2), amount.toFixed(2), name);
    assert.ok(await page.getByRole("columnheader", { name: "Cost, whole run" }).count());
  }
  await page.getByLabel("Time range").selectOption("7d");
  await page.getByText(/^1–20 of/).waitFor();
  await go("users");
  await eventually(async () => assert.ok((await column(page, "Groups", "Processes")()).map(figure).every((count) => count > 0)));
  await go("cost?by=workload&sort=-cost");
  await shows(async () => [(await column(page, table, "Name")())[0], (await column(page, table, "User")())[0]],
    ["llm-pretrain", "nlp1"]);
});

test("the Month box follows the period, and the CSV is the command's, named with its period", async (t) => {
  const { page, go, url } = await open(t, ["--demo"], { timezoneId: "UTC" });
  async function download(): Promise<[string, string]> {
    const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download CSV" }).click()]);
    return [file.suggestedFilename(), readFileSync(await file.path(), "utf8")];
  }
  const month = new Date().toISOString().slice(0, 7);
  await go("cost");
  await page.getByLabel("Month", { exact: true }).fill(month);
  await page.reload();
  await shows(() => page.getByLabel("Month", { exact: true }).inputValue(), month);
  assert.equal((await download())[0], `gpusight-by-group-${month}.csv`);
  await page.getByLabel("Time range").selectOption("1h");
  await shows(() => page.getByLabel("Month", { exact: true }).inputValue(), "");

  await go(`cost?by=workload&${onThatDay}`);
  await page.getByRole("columnheader", { name: "Id" }).first().waitFor();
  const stamp = (at: number): string => new Date(at * 1000).toISOString().slice(0, 16).replace(":", "");
  const printed = execFileSync(binary,
    ["report", "--csv", "--hub", url, "--by", "workload", "--from", `${day.from}`, "--to", `${day.to}`], { stdio: "pipe" });
  assert.deepEqual(await download(), [`gpusight-by-workload-${stamp(day.from)}-to-${stamp(day.to)}.csv`, String(printed)]);
});

test("the days add up to the total, a group leads to its users, and a month is saved and closed", async (t) => {
  const { page, go, api, url, complaints } = await open(t, ["--demo", "--timezone", "Asia/Kolkata"]);
  const { totals, items } = await api(`report?by=group&${onThatDay}`);
  await go(`cost?${onThatDay}`);
  const legend = panel(page, "Cost by day").locator("li");
  const costs = items.map(({ cost }) => cost).sort((a, b) => b - a);
  await eventually(async () => {
    const shown = (await legend.locator("b").allTextContents()).map(figure);
    assert.equal(shown.length, costs.length);
    // A cost that ends in half a cent, such as 554.055, is rightly rounded either way.
    shown.forEach((one, at) => assert.ok(Math.abs(one - (costs[at] ?? NaN)) < 0.005 + 1e-6, `${one} for ${costs[at]}`));
  });
  assert.equal(await page.locator(".bars > div").count(),  (await api(`report?by=day&${onThatDay}`)).total);
  assert.equal(figure(await stat(page, "All GPU time").textContent()), 72 * 24);
  const before = (await api(`report?from=${day.from - 86_400}&to=${day.from}`)).totals.cost;
  const change = async () => parseFloat(`${await stat(page, "Change in cost").textContent()}`.replace("−", "-"));
  await eventually(async () => assert.ok(Math.abs((await change()) - 100 * (totals.cost / before - 1)) < 1));
  await shows(async () => (await column(page, "Budgets", "Forecast")()).map((text) => text.endsWith("over")),
    [true, false, false]);
  await legend.getByRole("link", { name: "vision" }).click();
  await shows(column(page, "Users", "Name"), (await api(`report?by=user&group=vision&${onThatDay}`)).items.map(({ key }) => key));

  const { month } = await api("statements/last");
  await go(`cost?month=${month}`);
  page.on("dialog", (dialog) => void dialog.accept());
  await page.getByRole("button", { name: "Close the month" }).click();
  await panel(page, "Statement").getByText("closed", { exact: true }).waitFor();
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Save as Page" }).click()]);
  assert.equal(readFileSync(await file.path(), "utf8"),
    String(execFileSync(binary, ["statement", "--html", "--hub", url])));
  assert.deepEqual(complaints, []);
});

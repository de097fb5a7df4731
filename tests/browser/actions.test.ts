/** An action does what was asked, once. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import type { Locator } from "playwright-core";
import { column, folder, gpuSeries, open, panel, serve, shows } from "./session";

const sickNodes = (t: TestContext) => Promise.all(["n1", "n2"].map((node) =>
  serve(t, (_, response) => response.end(gpuSeries(node, 0, { GPU_UTIL: 0, XID_ERRORS: 79 })))));

/** As a hand does it: the hub has answered, and the rows have moved, before the second click. */
async function doubleClick(button: Locator, afterFirst: () => Promise<unknown>) {
  const { mouse } = button.page();
  await button.click();
  await afterFirst();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

test("a double click or a second Enter acts once, and an answer is the one that was asked for", async (t) => {
  const { page, go, api } = await open(t, ["--scrape", (await sickNodes(t)).join()]);
  const changes: string[] = [];
  page.on("request", (request) => request.method() !== "GET" && changes.push(request.url().split("/").at(-1) ?? ""));
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  await shows(async () => (await api("findings?kind=xid")).total, 2);

  await go("nodes/n1");
  await button("Plan it").dblclick();
  await shows(column(page, "Maintenance", "Nodes"), ["n1"]);
  await go("nodes");
  await page.getByPlaceholder("gpu[03-06]").fill("n[1-2]");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await shows(column(page, "Maintenance", "Nodes"), ["n1", "n1, n2"]);
  const [first, second] = (await api("maintenance")).items;
  await doubleClick(button("End it").first(), () => shows(column(page, "Maintenance", "Nodes"), ["n1, n2"]));
  await page.getByRole("alert").getByText("other planned work still covers n1.").waitFor();
  assert.deepEqual(changes.splice(0), ["maintenance", "maintenance", first.id]);
  await button("End it").click();
  await button("End it").waitFor({ state: "detached" });
  assert.deepEqual(changes.splice(0), [second.id]);

  const [{ id }] = (await api("findings?kind=xid&node=n1")).items;
  const finding = async () => (await api(`findings?id=${id}&state=all&from=0`)).items[0];
  const answers = column(page, "Answers", "Note");
  const end = new Date(Date.now() + 5 * 86_400_000);
  const typedEnd = new Date(end.getTime() - end.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  await go(`findings/${id}`);
  await page.getByLabel("Note").fill("until the part comes");
  await page.getByLabel("or until").fill(typedEnd);
  await page.getByLabel("or until").press("Enter");
  await page.getByLabel("or until").press("Enter");
  await shows(answers, ["until the part comes"]);
  await page.getByText("Silenced.", { exact: true }).waitFor();
  const silenced = await finding();
  assert.deepEqual([silenced.acknowledged_at, silenced.silenced_until], [null, Math.floor(end.getTime() / 60_000) * 60]);

  await page.getByLabel("or until").fill(typedEnd);
  await page.getByLabel("Length of the silence").selectOption("4 hours");
  await button("Silence for").click();
  await shows(answers, ["until the part comes", "–"]);
  assert.equal(Math.round(((await finding()).silenced_until - Date.now() / 1000) / 3600), 4);

  await page.getByLabel("Note").fill("mine");
  await doubleClick(button("Acknowledge"), () => button("Take back").waitFor());
  await button("Take back").click();
  await shows(answers, ["until the part comes", "–", "mine", "–"]);
  assert.equal((await finding()).note, "until the part comes");
  await button("End the silence").click();
  await shows(async () => (await finding()).note, null);
  assert.deepEqual(changes.splice(0), ["silence", "silence", "ack", "unack", "silence"]);

  const questions: string[] = [];
  page.on("dialog", (dialog) => void (questions.push(dialog.message()) > 1 ? dialog.accept() : dialog.dismiss()));
  await button("Repaired").click();
  await shows(async () => questions.length, 1);
  assert.match(questions[0], /n1 GPU 0 had Xid 79[^]*cannot be undone/);
  assert.deepEqual(changes, []);
  await button("Repaired").click();
  await panel(page, "xid").getByText(/^repaired by \S+$/).waitFor();
  assert.equal((await finding()).state, "closed");
});

test("each token that is made is shown, and revoking one's own asks first", async (t) => {
  writeFileSync(join(folder, "token"), "open-sesame\n");
  const { page, go, url } = await open(t, ["--demo", "--token-file", join(folder, "token")]);
  const call = async (body?: object) => (await fetch(`${url}api/v1/tokens`, { method: body ? "POST" : "GET",
    body: JSON.stringify(body), headers: { Authorization: "Bearer open-sesame", "Content-Type": "application/json" } })).json();
  await page.getByLabel("token").fill((await call({ user: "ana", note: "laptop" })).token);
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "ana", exact: true }).waitFor();
  await go("account");
  for (const [at, note] of ["cron", "ci"].entries()) {
    await page.getByLabel("What it is for").fill(note);
    await page.getByRole("button", { name: "Make a token" }).dblclick();
    await shows(() => page.locator(".secret").count(), at + 1);
  }
  await shows(column(page, "Personal tokens", "For"), ["laptop", "cron", "ci"]);

  const questions: string[] = [];
  page.on("dialog", (dialog) => void (questions.push(dialog.message()) > 1 ? dialog.accept() : dialog.dismiss()));
  const revoke = panel(page, "Personal tokens").getByRole("button", { name: "Revoke" });
  await revoke.first().click();
  await shows(async () => questions.length, 1);
  assert.match(questions[0], /of ana \(laptop\)[^]*also ends 2 tokens[^]*signs you out/);
  await revoke.last().click();
  await shows(column(page, "Personal tokens", "For"), ["laptop", "cron"]);
  assert.doesNotMatch(questions[1], /also ends|signs you out/);
  assert.deepEqual([await page.locator(".secret").count(), (await call()).total], [1, 2]);
});

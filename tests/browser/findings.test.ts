import assert from "node:assert/strict";
import { test } from "node:test";
import { column, gpuSeries, open, panel, phone, seriousFaults, serve, shows } from "./session";

test("an incident is answered whole, and leads to findings with their GPU, moment and jobs", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"]);
  const [{ id, gpu, node, summary, workload, incident }] = (await api("findings?kind=xid")).items;
  const [{ serial }] = (await api(`gpus?uuid=${gpu}`)).items;
  const count = page.getByRole("link", { name: /^Health/ }).locator(".count");
  const listed = panel(page, "Needs attention").locator(`a[href="#/incidents/${incident}"]`);
  await listed.click();
  const story = panel(page, "What happened");
  await story.getByText("Reboot", { exact: true }).waitFor();
  for (const name of [node, workload]) await story.getByRole("link", { name, exact: true }).waitFor();
  await panel(page, "Findings").getByRole("link", { name: summary }).click();
  for (const text of [gpu, serial, workload]) await panel(page, "xid").getByText(text).waitFor();
  await panel(page, "Evidence").getByText("79").waitFor();
  await page.locator("figure", { hasText: "Temperature" }).locator("canvas").waitFor();
  await shows(column(page, "Jobs on this GPU while it was open", "Name"), ["tokenizer-eval"]);

  await page.getByLabel("Your name").fill("<i>ana</i>");
  await page.getByLabel("Length of the silence").selectOption("4 hours");
  await page.getByRole("button", { name: "Silence for" }).click();
  await shows(column(page, "Answers", "Who"), ["<i>ana</i>"]);
  const [{ silenced_until, answers }] = (await api(`findings?id=${id}`)).items;
  assert.equal(Math.round((silenced_until - answers[0].at) / 60), 240);
  await page.getByLabel("Note").fill("RMA 12");
  await page.keyboard.press("Enter");
  await shows(column(page, "Answers", "Note"), ["–", "RMA 12"]);
  assert.deepEqual((await column(page, "Answers", "How")()).map((how) => how.split(" ")[0]), ["silenced", "acknowledged"]);
  assert.deepEqual(await seriousFaults(page), []);

  // The demo opens and closes findings meanwhile, so each count is held to the hub's of that moment.
  const fewerThanOpen = (shown: () => Promise<unknown>) => async () => (await api("cluster")).findings - Number(await shown());
  await shows(async () => (await api("incidents?answered=false")).total - Number(await count.textContent()), 0);
  await go("findings");
  await shows(fewerThanOpen(async () => (await column(page, "Findings", "Finding")()).length), 1);
  await shows(column(page, "Answered, and still open", "Finding"), [summary]);

  await go(`findings/${id}`);
  await page.getByRole("link", { name: incident }).click();
  await story.getByLabel("Note").fill("one answer");
  await page.keyboard.press("Enter");
  await story.getByText("acknowledged", { exact: true }).waitFor();
  const answered = (await api(`findings?incident=${incident}`)).items;
  assert.deepEqual(new Set(answered.map(({ note }: { note: string }) => note)), new Set(["one answer"]));
  assert.deepEqual(await seriousFaults(page), []);
  await go("");
  await panel(page, "Needs attention").getByRole("row").first().waitFor();
  await listed.waitFor({ state: "detached" });
  await panel(page, "Needs attention").getByRole("link", { name: /^All \d+/ }).click();
  await panel(page, "Answered, and still open").getByText("acknowledged").waitFor();
  assert.deepEqual(complaints, []);
});

test("on a phone, a note outlasts the list's moving, and Enter sends it", async (t) => {
  const xids = [0, 0, 79];
  const exporter = await serve(t, (_, response) =>
    response.end(xids.map((code, index) => gpuSeries("n1", index, { GPU_UTIL: 0, XID_ERRORS: code })).join("")));
  const { page, go, api } = await open(t, ["--scrape", exporter], phone);
  await go("findings");
  await page.getByText("Respond").tap();
  await page.getByLabel("Note").tap();
  await page.keyboard.type("half a");
  for (const control of await page.locator(".respond button:visible, .respond input, .respond select").all()) {
    const box = await control.boundingBox();
    assert.ok(box && box.x >= 0 && box.x + box.width <= 375, JSON.stringify(box));
  }
  xids.fill(79);
  await shows(async () => (await column(page, "Findings", "Finding")()).map((text) => text.slice(0, 8)),
    ["n1 GPU 0", "n1 GPU 1", "n1 GPU 2"]);
  await page.keyboard.type(" thought");
  await page.keyboard.press("Enter");
  await page.getByText(/acknowledged by \S+, half a thought/).waitFor();
  assert.deepEqual((await api("findings?answered=true&fields=gpu,note")).items, [{ gpu: "GPU-n1-2", note: "half a thought" }]);
  await go(`findings/${(await api("findings?answered=true")).items[0].id}`);
  page.once("dialog", (dialog) => void dialog.accept());
  await page.getByRole("button", { name: "Repaired" }).tap();
  await page.getByRole("alert").getByText("still gives Xid 79").waitFor();
});

test("maintenance is planned and ended", async (t) => {
  const { page, go, complaints, api } = await open(t, ["--demo"]);
  const [{ id, node }] = (await api("findings?kind=xid")).items;
  await go(`nodes/${node}`);
  await page.getByLabel("Work to be done").fill("<b>new fans</b>");
  await page.getByRole("button", { name: "Plan it" }).click();
  await page.getByRole("cell", { name: "<b>new fans</b>" }).waitFor();
  await go(`findings/${id}`);
  await panel(page, "xid").getByText("in maintenance").waitFor();
  await page.getByRole("link", { name: node }).click();
  await page.getByRole("button", { name: "End it" }).click();
  await page.getByRole("button", { name: "End it" }).waitFor({ state: "detached" });
  await go("nodes");
  await page.getByPlaceholder("gpu[03-06]").fill("nowhere[1-2]");
  await page.getByLabel("From, if not now").fill(new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 16));
  await page.getByRole("button", { name: "Plan it" }).click();
  await page.getByText("nothing was planned: the hub has no node named 'nowhere[1-2]'").waitFor();
  await page.getByPlaceholder("gpu[03-06]").fill(node);
  await page.getByLabel("Work to be done").fill("later");
  await page.getByRole("button", { name: "Plan it" }).click();
  await page.getByRole("cell", { name: "later", exact: true }).waitFor();
  assert.ok((await api("maintenance")).items.at(-1).from > Date.now() / 1000 + 86_400);
  page.once("dialog", (dialog) => void dialog.accept());
  await page.getByRole("row", { name: "later" }).getByRole("button", { name: "Cancel it" }).click();
  await page.getByRole("cell", { name: "later", exact: true }).waitFor({ state: "detached" });
  assert.equal(complaints.length, 1);
  assert.match(complaints[0], /status of 400/);
});

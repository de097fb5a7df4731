/** What a million tokens cost, and how many replicas are needed. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { column, eventually, figure, gpuSeries, open, panel, phone, seriousFaults, serve, shows, stat } from "./session";

test("the demo's services lead to one's hours, and to the cheapest GPU, on a phone in the dark", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"], { ...phone, colorScheme: "dark" });
  const fitsAndReads = async () => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
    assert.deepEqual([await seriousFaults(page), complaints], [[], []]);
  };
  await page.getByRole("link", { name: "Work" }).click();
  await page.getByRole("navigation").getByRole("link", { name: "Services" }).click();
  // A period that is over stays as it is.
  const to = 3600 * Math.floor(Date.now() / 3_600_000);
  const when = `from=${to - 5 * 86_400}&to=${to}`;
  await go(`services?${when}`);
  const prices = (await api(`services?by=gpu_model&${when}`)).items;
  const costs = prices.map((row: { cost_per_million_tokens: number }) => Number(row.cost_per_million_tokens.toFixed(2)));
  assert.ok(costs.length > 1 && costs[0] < costs[1]);
  await shows(async () => (await column(page, `${prices[0].model} by GPU`, "Cost of a million")()).map(figure), costs);
  await fitsAndReads();
  await panel(page, "Services").getByRole("link", { name: "chat-serve" }).click();
  const chat = await api(`services/chat-serve?${when}`);
  await shows(async () => figure(await stat(page, "Cost of a million tokens").textContent()),
    Number(chat.cost_per_million_tokens.toFixed(2)));
  await shows(async () => (await panel(page, "Replicas by the hour of the day").getByRole("img").allTextContents()).map(Number),
    chat.replicas_by_hour.map((hour: { replicas_needed: number }) => hour.replicas_needed));
  await shows(() => page.locator(".chart canvas").count(), 6);
  await fitsAndReads();
  await page.getByRole("link", { name: "chat-serve", exact: true }).first().click();
  await page.getByRole("link", { name: "Its tokens and replicas" }).click();
  await panel(page, "Replicas now").waitFor();
});

test("a model's name stays text, and a server that stops answering has dashes and a cause", async (t) => {
  const name = "<img src=x onerror=alert(1)>&model=#?";
  let isUp = true;
  const node = await serve(t, (_, reply) => reply.end(gpuSeries("a", 0, { GPU_UTIL: 90 }, ',pod="chat",namespace="ml"')));
  const server = await serve(t, (_, reply) => reply.writeHead(isUp ? 200 : 503).end(
    Object.entries({ num_requests_running: 2, num_requests_waiting: 5, prompt_tokens_total: 1, generation_tokens_total: 1 })
      .map(([metric, value]) => `vllm:${metric}{engine="0",model_name="${name}"} ${value}\n`).join("")));
  const { page, go, api, complaints } = await open(t, ["--scrape", node, "--inference", `chat=http://${server}/metrics`]);
  await eventually(async () => assert.equal((await api("services")).items[0].requests_waiting, 5));
  await go("services");
  await shows(column(page, "Services", "Model"), [name]);
  await shows(column(page, "Services", "Cost of a million"), ["–"]);
  await panel(page, "Services").getByRole("link", { name: "chat" }).click();
  await panel(page, name).waitFor();
  await shows(() => stat(page, "Queue now").textContent(), "5");
  isUp = false;
  await eventually(async () => assert.match((await api("services")).items[0].error, /503/));
  await page.reload();
  await page.getByText(/is not read: .*503/).waitFor();
  await shows(() => stat(page, "Queue now").textContent(), "–");
  assert.deepEqual([await seriousFaults(page), complaints], [[], []]);
});

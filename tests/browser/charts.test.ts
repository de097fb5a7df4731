/** Singling out a GPU, zooming, and the axes of bars. */
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Locator } from "playwright-core";
import { eventually, figure, gpuSeries, open, panel, seriousFaults, serve, shows } from "./session";

test("the demo's charts", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"], { hasTouch: true, timezoneId: "America/Los_Angeles" });
  const chart = (title: string) => page.locator("figure", { has: page.locator("figcaption", { hasText: title }) });
  const pressed = (title: string) => async () =>
    (await chart(title).getByRole("button", { pressed: true }).allTextContents()).map((text) => /.*GPU [\d:]+/.exec(text)?.[0]);
  const hash = () => page.evaluate(() => location.hash);
  const carriedTo = async (name: string) =>
    (await page.locator(`header a[href^="#/${name}"]`).first().getAttribute("href"))?.split("?")[1] ?? "";
  /** Whether a line of that colour is drawn at full strength. */
  const isStrong = (title: string, rgb: number[]) => chart(title).locator("canvas").evaluate((canvas: HTMLCanvasElement, own) => {
    const pixels = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    for (let at = 0; at < pixels.length; at += 4)
      if (pixels[at + 3] > 200 && own.every((part, channel) => Math.abs(pixels[at + channel] - part) < 8)) return true;
    return false;
  }, rgb);
  async function drag(over: Locator, from: number, pixels: number): Promise<void> {
    const before = await hash();
    await over.locator(".u-over").hover({ position: { x: from, y: 50 } });
    await page.mouse.down();
    const box = await over.locator(".u-over").boundingBox();
    assert.ok(box);
    await page.mouse.move(box.x + from + pixels, box.y + 50, { steps: 3 });
    await page.mouse.up();
    await page.waitForURL((url) => url.hash !== before);
  }

  await t.test("a link, a click, a touch and the keys single out one GPU in every chart", async () => {
    const [second, fourth] = [[0xe6, 0x9f, 0], [0xcc, 0x79, 0xa7]];
    const strong = async () => [await isStrong("Temperature", second), await isStrong("Temperature", fourth)];
    await go("nodes/demo-h100-01?gpu=3");
    for (const title of ["Utilization", "Power"]) await shows(pressed(title), ["GPU 3"]);
    await shows(strong, [false, true]);
    assert.deepEqual(await seriousFaults(page), []);
    await page.setViewportSize({ width: 1400, height: 500 });
    const entry = chart("Power").getByRole("button", { name: "GPU 1" });
    await entry.click();
    await shows(strong, [true, false]);
    assert.equal(await hash(), "#/nodes/demo-h100-01?gpu=1");
    assert.ok(await entry.evaluate((button) => button.getBoundingClientRect().top < innerHeight), "the page stays put");
    await entry.tap();
    await shows(pressed("Utilization"), []);
    assert.equal(await chart("Power").locator("button[tabindex='0']").count(), 1);
    for (const key of ["ArrowRight", "Enter"]) await page.keyboard.press(key);
    await shows(pressed("Utilization"), ["GPU 2"]);
    await page.keyboard.press("Escape");
    await shows(hash, "#/nodes/demo-h100-01");
    await page.setViewportSize({ width: 1400, height: 1400 });

    const slice = (await api("gpus?limit=999")).items.find((gpu: { gpu_instance_id: unknown }) => gpu.gpu_instance_id === 2);
    await go(`nodes/${slice.node}?gpu=${slice.index}:2`);
    await shows(pressed("Memory used"), [`GPU ${slice.index}:2`]);
    await page.getByRole("button", { name: "Show all GPUs" }).click();
    await shows(pressed("Memory used"), []);
    await go(`nodes/demo-h100-01?gpu=${(await api("gpus?node=demo-h100-01")).items[5].uuid}`);
    await shows(pressed("Power"), ["GPU 5"]);
    await go("nodes/demo-h100-01?gpu=99");
    await chart("Power").getByText("GPU 99 has no line here.").waitFor();
  });

  await t.test("a large job's GPU gets a line of its own, and an outlier's link singles it out", async () => {
    await go("jobs/41600");
    await chart("GPUs over time").getByRole("button", { name: "demo-h100-01 GPU 5" }).click();
    await shows(pressed("Utilization"), ["demo-h100-01 GPU 5"]);
    await chart("Power").getByRole("button", { name: "demo-h100-02 GPU 5" }).click();
    await shows(pressed("Utilization"), ["demo-h100-02 GPU 5"]);
    assert.equal(await hash(), "#/jobs/41600?gpu=5&node=demo-h100-02");
    assert.deepEqual(await seriousFaults(page), []);
    await panel(page, "GPUs unlike the rest").getByRole("link").click();
    await shows(pressed("Temperature"), ["GPU 5"]);
  });

  await t.test("a zoom tells its ends apart, is reset, and stays off the pages that judge a period", async () => {
    await go("nodes/demo-h100-01?range=7d");
    await drag(chart("Utilization"), 50, 200);
    await drag(chart("Utilization"), 50, 200);
    await shows(() => carriedTo("cost"), "range=7d");
    assert.match(await carriedTo("nodes"), /^from=\d+&to=\d+/);
    await page.locator(".period").getByRole("button", { name: "Reset zoom" }).click();
    await shows(hash, "#/nodes/demo-h100-01?range=7d");

    // Yesterday at 12:00 UTC, far from midnight in the browser's zone.
    const noon = 86_400 * Math.floor(Date.now() / 86_400_000) - 43_200;
    const label = () => page.getByLabel("Time range").locator("option:checked").innerText();
    await go(`nodes/demo-h100-01?from=${noon}&to=${noon + 7200}`);
    await eventually(async () => assert.match(await label(), /^\w+ \d+(, \d+)? \d:00\sAM to \d:00\sAM$/));
    await drag(chart("Utilization"), 50, 10);
    await eventually(async () => assert.match(await label(), /^\w+ \d+(, \d+)? \d:\d\d:\d\d\sAM to \d:\d\d:\d\d\sAM$/));
    assert.equal(await carriedTo("cost"), "");
    await page.reload();
    await chart("Utilization").getByRole("button", { name: "Reset zoom" }).click();
    await shows(hash, `#/nodes/demo-h100-01?from=${noon}&to=${noon + 7200}`);

    for (const [given, carried] of [["range=30d", "range=30d"], ["range=15m", ""], ["month=2026-03", "month=2026-03"]]) {
      await go(`gpus?${given}`);
      await shows(() => Promise.all(["cost", "nodes"].map(carriedTo)), [carried, given]);
    }
    await go("cost?range=1h");
    await shows(() => panel(page, "Cost by day").getByRole("link", { name: "language" }).getAttribute("href"),
      "#/groups/language?range=1h");
    for (const name of ["capacity", "review"]) assert.equal(await carriedTo(name), "", name);
    await go("cost?month=2026-03");
    for (const name of ["capacity", "review"]) await shows(() => carriedTo(name), "month=2026-03", name);
    await go(`incidents?from=${noon}&to=${noon + 120}`);
    await shows(() => carriedTo("reliability"), "");
  });

  await t.test("a bar's height can be read from its axis, on a phone in the dark", async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    await page.emulateMedia({ colorScheme: "dark" });
    async function readsAs(region: Locator, values: number[]): Promise<void> {
      await shows(() => region.locator(".bars > div").count(), values.length);
      const top = figure(await region.locator(".value-axis span").last().textContent());
      const parts = await region.locator(".bars > div").evaluateAll((bars) => bars.map((bar) =>
        [...bar.querySelectorAll("span")].reduce((all, one) => all + one.getBoundingClientRect().height, 0) / bar.clientHeight));
      parts.forEach((part, at) => assert.ok(Math.abs(part - values[at] / top) < 0.01, `${part * top} for ${values[at]}`));
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
      assert.deepEqual(await seriousFaults(page), []);
    }
    const to = 3600 * Math.floor(Date.now() / 3_600_000);
    const when = `from=${to - 5 * 86_400}&to=${to}`;
    const days: { key: string; cost: number }[] = (await api(`report?by=day&sort=key&${when}`)).items;
    await go(`cost?${when}`);
    await readsAs(panel(page, "Cost by day"), days.map(({ cost }) => cost));
    assert.deepEqual((await page.locator(".name-axis span").allTextContents()).map(figure),
      days.filter((_, at) => at % 2 === 0).map(({ key }) => Number(key.slice(8))));
    const hours: Record<string, number>[] = (await api(`services/chat-serve?${when}`)).replicas_by_hour;
    await go(`services/chat-serve?${when}`);
    await readsAs(panel(page, "Replicas by the hour of the day"),
      hours.map((hour) => Math.max(hour.replicas, hour.replicas_needed)));
    assert.deepEqual(await page.locator(".name-axis span").allTextContents(), ["0:00", "6:00", "12:00", "18:00"]);
    assert.deepEqual((await panel(page, "Replicas now").locator("th").allTextContents()).slice(0, 4),
      ["Replica", "State", "Running", "Queue"]);
  });
  assert.deepEqual(complaints, []);
});

test("a GPU past the lines that fit can be singled out, and no dash stands inside a sentence", async (t) => {
  const node = await serve(t, (_, reply) => reply.end(
    Array.from({ length: 34 }, (_, at) => gpuSeries("a", at, { GPU_UTIL: at }, ',pod="chat",namespace="ml"')).join("")));
  const server = await serve(t, (_, reply) => reply.end('vllm:num_requests_running{engine="0",model_name="m"} 2\n'));
  const { page, go, api } = await open(t, ["--scrape", node, "--inference", `chat=http://${server}/metrics`]);
  const dashed = async () => (await page.locator(".stat .quiet").allTextContents()).filter((text) => text.includes("–"));
  await eventually(async () => assert.ok((await api("history?metric=utilization&node=a")).items[33].points.length));
  await go("nodes/a?gpu=33");
  await shows(() => page.getByRole("button", { pressed: true }).allTextContents(), ["GPU 33 33%"]);
  await page.getByText("and 1 more").waitFor();
  assert.deepEqual(await dashed(), []);
  await eventually(async () => assert.equal((await api("services")).total, 1));
  await go("services/chat");
  await page.getByText("First token, 95%").first().waitFor();
  assert.deepEqual(await dashed(), []);
});

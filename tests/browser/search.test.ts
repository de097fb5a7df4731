/** The header's search, the text filters, and the free GPU finder. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { column, eventually, gpuSeries, open, panel, seriousFaults, serve, shows } from "./session";

test("on the demo", async (t) => {
  const { page, go, api, complaints } = await open(t, ["--demo"]);
  const box = page.getByRole("combobox", { name: "Search" });
  const options = page.getByRole("search").getByRole("option");
  const place = async () => decodeURIComponent(new URL(page.url()).hash);

  await t.test("the search finds what pages print, and after Enter a slash starts anew", async () => {
    const [gpu] = (await api("gpus?node=demo-a100-01&index=3")).items;
    const [node] = (await api("nodes?name=demo-a100-01")).items;
    const [job] = (await api("workloads?type=PyTorchJob&state=running")).items;
    const pod = (await api(`workloads/${job.id}`)).instances.at(-1).name;
    assert.notEqual(pod, job.name);
    const [[finding], [incident]] = [(await api("findings")).items, (await api("incidents")).items];
    await box.waitFor();
    for (const [text, opened] of [
      ["inference/rerank", "jobs/k8s:inference:Deployment:rerank"], ["NLP1/llm-pretrain", "jobs/slurm:41600"],
      [pod, `jobs/${job.id}`], [node.address, "nodes/demo-a100-01"], [gpu.uuid, "nodes/demo-a100-01?gpu=3"],
      [gpu.serial, "nodes/demo-a100-01?gpu=3"], ["rack-2", "nodes?place=rack-2"],
      ["a100-sxm4", 'nodes?model="NVIDIA+A100-SXM4-80GB"'], ["llama-3.1-8b", "services/k8s:inference:Deployment:chat-serve"],
      ["demo-a100-01 GPU 3", "nodes/demo-a100-01?gpu=3"], ["job 41600 (nlp1)", "jobs/slurm:41600"],
      ["Deployment inference/rerank", "jobs/k8s:inference:Deployment:rerank"],
      [finding.id, `findings/${finding.id}`], [incident.id, `incidents/${incident.id}`]]) {
      await go("users");
      await page.getByRole("heading", { level: 1, name: "Users" }).waitFor();
      await page.keyboard.press("/");
      await page.keyboard.insertText(text);
      assert.equal(await box.inputValue(), text);
      await page.keyboard.press("Enter");
      await shows(place, `#/${opened}`, text);
    }
    await box.fill(gpu.pci_bus_id.slice(4));
    await options.filter({ hasText: `demo-a100-01 GPU 3 ${gpu.pci_bus_id}` }).waitFor();
  });

  await t.test("arrows move through the results, a cut list says so, and a click elsewhere closes it", async () => {
    await box.fill("demo-");
    await page.getByText(/^More nodes .*match than are shown/).waitFor();
    for (const key of ["ArrowUp", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"]) await page.keyboard.press(key);
    await shows(() => page.getByRole("search").getByRole("option", { selected: true }).allTextContents(), ["demo-a100-02 node"]);
    assert.deepEqual(await seriousFaults(page), []);
    await page.mouse.click(5, 600);
    await shows(() => options.count(), 0);
    await box.click();
    await options.first().waitFor();
    await page.keyboard.press("Enter");
    await shows(place, "#/nodes/demo-a100-02");
    await box.fill("demo-");
    await options.nth(2).click();
    await shows(place, "#/nodes/demo-a100-03");
    await shows(() => box.inputValue(), "");
  });

  await t.test("the finder says why nothing fits, keeps its labels, and says what is wrong with a number", async () => {
    await go("nodes");
    const finder = panel(page, "Where can I run now?");
    for (const [label, text, said] of [["How many", "256", "No node has 256 such GPUs: the most on one is 8."],
      ["How many", "257", "Ask for at most 256 GPUs on one node."], ["How many", "1.5", "as a whole number, 1 or more."],
      ["On each of N nodes", "16384", "16384 nodes were asked for"], ["On each of N nodes", "0", "Give the nodes as a whole"],
      ["GiB unused", "-4", "Give the memory as a number of GiB"], ["GiB unused", "900", "No such GPU has that much memory"],
      ["Of which kind", "Z9", 'No GPU is known to be of the kind "Z9".']]) {
      const field = finder.getByLabel(label);
      await field.fill(text);
      await finder.getByText(said).waitFor();
      assert.equal(await field.evaluate((own) => getComputedStyle(own.parentElement ?? own, "::before").content), `"${label}"`);
      await field.fill("");
    }
    await finder.getByLabel("How many").fill("8");
    await finder.getByText("unattributed, on 1 GPU").waitFor();
  });

  await t.test("a phone shows a quota's resource, and a shared quota is found by one of its namespaces", async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    await go('quotas?in="research"');
    await panel(page, "Quotas").getByRole("link", { name: "inference, research" }).waitFor();
    for (const name of ["Resource", "Used", "Max"]) {
      const cell = await page.getByRole("columnheader", { name, exact: true }).boundingBox();
      assert.ok(cell && cell.x + cell.width <= 390, name);
    }
    const cut = (cells: Element[]) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length;
    assert.equal(await panel(page, "Quotas").locator("td:nth-child(2)").evaluateAll(cut), 0);
    await box.fill("demo-");
    assert.ok(((await options.first().boundingBox())?.x ?? -1) >= 0);
  });
  assert.deepEqual(complaints, []);
});

test("a filter finds a typed part in any case, and only the whole of what is quoted, picked or linked", async (t) => {
  const namespaces = ["lab", "lab2", "zoë"];
  const exporter = await serve(t, (_, response) => response.end(namespaces.map((namespace, index) =>
    gpuSeries("n1", index, { FB_USED: 9000, GPU_UTIL: 90 }, `,pod="train",namespace="${namespace}"`)).join("")));
  const { page, go } = await open(t, ["--scrape", exporter]);
  const groups = async () => (await column(page, "Jobs", "Group")()).sort();
  const field = page.getByLabel("Group", { exact: true });
  await go("jobs");
  for (const [text, found] of [["LA", ["lab", "lab2"]], ["ZOË", ["zoë"]], ['"Lab"', ["lab"]], ["zoe\u0308", ["zoë"]],
    ['"', namespaces], ["lab", ["lab", "lab2"]]] as const) {
    await field.fill(text);
    await shows(groups, found, text);
  }
  // No key or click of a test reaches the browser's own list, so this is the event that it sends.
  await page.locator("#values-of-group option").first().waitFor({ state: "attached" });
  await field.dispatchEvent("input");
  await shows(async () => [await field.inputValue(), await groups()], ['"lab"', ["lab"]]);

  await go("users");
  await panel(page, "Groups").getByRole("row", { name: /^lab / }).getByRole("link", { name: "1", exact: true }).click();
  await eventually(async () => assert.deepEqual([await field.inputValue(), await groups()], ['"lab"', ["lab"]]));
  await field.fill("lab");
  await shows(groups, ["lab", "lab2"]);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { column, eventually, open, panel, seriousFaults, shows } from "./session";

interface Item { id: string; incident: string; severity: string; summary: string; closed_at: number }

const answeredTitle = "Answered, and still open";

test("findings and incidents, as an admin and as a member read them", async (t) => {
  const flags = ["--demo", "--auth-proxy", "127.0.0.1", "--auth-header", "X-User", "--admins", "boss", "--visibility", "own"];
  const { page, go, url } = await open(t, flags, { extraHTTPHeaders: { "X-User": "boss" } });
  const items = async (route: string): Promise<Item[]> =>
    (await (await fetch(`${url}api/v1/${route}`, { headers: { "X-User": "boss" } })).json()).items;
  const said = () => page.locator("main").innerText();
  const rows = (title: string) => () => panel(page, title).locator("tbody tr").count();
  async function become(name: string, place: string): Promise<void> {
    await page.context().setExtraHTTPHeaders({ "X-User": name });
    await go(place);
    await page.reload();
  }
  const lists = [["findings", "Findings", "Finding"], ["incidents", "Incidents", "Incident"]];
  await eventually(async () => assert.equal((await items("findings?kind=idle&user=nlp3")).length, 1));
  const [idle] = await items("findings?kind=idle&user=nlp3");

  await t.test("the past has the last to close first, with its severity and when it closed", async () => {
    for (const [list, title, heading] of lists) {
      const closings = (await items(`${list}?state=closed&since=30d`)).map(({ closed_at }) => closed_at);
      assert.ok(new Set(closings).size > 5);
      assert.deepEqual(closings, [...closings].sort((a, b) => b - a), list);
      await go(`${list}?past=yes`);
      await eventually(async () => {
        const past = await items(`${list}?state=closed&since=30d&limit=50`);
        assert.deepEqual(await column(page, title, heading)(), past.map(({ summary }) => summary));
        assert.deepEqual(await column(page, title, "Severity")(), past.map(({ severity }) => severity));
        const time = await page.evaluate(
          (at) => new Date(at * 1000).toLocaleString([], { timeStyle: "short" }), past[0].closed_at);
        assert.ok((await panel(page, title).locator("tbody td:last-child").first().textContent())?.endsWith(time));
      });
    }
  });

  await t.test("a job is found by its name, whether it wastes or a fault hit it", async () => {
    for (const [list, title, heading] of lists) {
      await go(list);
      await panel(page, title).getByRole("textbox").fill("RL-Rollout");
      await shows(async () => (await column(page, title, heading)()).map((text) => /\(bio1\) has shown/.test(text)), [true]);
      await panel(page, title).getByRole("textbox").fill("tokenizer-eval");
      await eventually(async () => assert.match((await column(page, title, heading)())[0], /^demo-h100-04 GPU 3/));
      await panel(page, title).getByRole("textbox").fill("no such job");
      await page.getByText("None matches.").waitFor();
    }
  });

  await t.test("a member reads the same of what is hidden as of what is not there", async () => {
    await become("bio1", "");
    for (const [list, id] of [["findings", idle.id], ["incidents", idle.incident]]) {
      const words: string[] = [];
      for (const asked of [id, "0123456789"]) {
        await go(`${list}/${asked}`);
        await eventually(async () => assert.match(await said(), new RegExp(`${asked}[^]*may be someone else's`)));
        words.push((await said()).replaceAll(asked, ""));
      }
      assert.equal(words[0], words[1]);
      await go(`${list}?q=interactive`);
      await page.getByText("None matches.").waitFor();
    }
  });

  await t.test("Mine speaks to the owner, and drops a job once she has answered", async () => {
    await become("nlp3", "");
    await panel(page, "Needs attention").getByText("Use its GPUs, or release what it holds.").waitFor();
    assert.doesNotMatch(await said(), /Ask (its|the) owner/i);
    await panel(page, "Needs attention").locator(`a[href="#/incidents/${idle.incident}"]`).click();
    await page.getByRole("button", { name: "Acknowledge" }).waitFor();
    assert.doesNotMatch(await said(), /Ask (its|the) owner/i);
    await go("");
    await shows(rows("Needs attention"), 1);
    const headers = { "X-User": "nlp3", "Content-Type": "application/json" };
    assert.equal((await fetch(`${url}api/v1/findings/${idle.id}/ack`, { method: "POST", headers, body: "{}" })).status, 200);
    await panel(page, "Needs attention").waitFor({ state: "detached" });
  });

  await t.test("an answered match is not called none, and a count opens as many rows", async () => {
    await become("boss", "");
    for (const [list] of lists) {
      await go(`${list}?q=interactive`);
      await shows(rows(answeredTitle), 1);
      await page.getByText("No unanswered one matches.").waitFor();
      assert.doesNotMatch(await said(), /None matches/);
    }
    assert.deepEqual(await seriousFaults(page), []);
    // The demo opens and closes incidents meanwhile, so the link is followed again if the count has moved.
    await eventually(async () => {
      await go("");
      const all = panel(page, "Needs attention").getByRole("link", { name: /^All \d+/ });
      const count = Number((await all.innerText()).slice("All ".length));
      await all.click();
      await panel(page, "Incidents").locator("tbody tr").first().waitFor();
      assert.equal(await rows("Incidents")(), count);
    });
  });
});

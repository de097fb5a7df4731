/** What a page says where it has nothing to show. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, tile } from "./session";

test("a member is told the same of another's work as of none, and a job that ended well has no cause", async (t) => {
  const flags = ["--demo", "--visibility", "own", "--auth-header", "X-User", "--auth-proxy", "127.0.0.1"];
  const { page, go, url } = await open(t, flags, { extraHTTPHeaders: { "X-User": "vision2" } });
  const others = ["jobs/slurm:41600", "sweeps/slurm:41600", "users/nlp1", "groups/language", "compare/slurm:42600?with=41600"];
  for (const place of [...others, "jobs/slurm:1"]) {
    await go(place);
    await page.reload();
    await page.getByText(/^Either you may not see this (\w+), or there is no such \1\./).waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /llm-pretrain|gpusight jobs/, place);
  }

  const { items } = await (await page.request.get(`${url}api/v1/workloads?since=2d&cause=none`)).json();
  await go(`jobs/${items[0].id}`);
  await tile(page, "Cost").waitFor();
  assert.equal(await page.locator("dt", { hasText: "Cause" }).count(), 0);
});

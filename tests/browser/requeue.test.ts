/** A requeued job, and a Slurm that hangs. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, open, playSlurm, tile } from "./session";

test("a requeued run links to the next, and a silent Slurm is not taken for a full one", async (t) => {
  const slurm = playSlurm();
  const began = Math.floor(Date.now() / 1000) - 60;
  const job = { JobID: 7, JobArrayID: 7, Name: "train", "tres-alloc": "gres/gpu=1" };
  slurm.answer({ squeue: [{ ...job, State: "RUNNING", StartTime: began, NodeList: "g1" }] });
  const { page, go, api } = await open(t, ["--slurm", "--slurm-interval", "300ms", "--scrape-port", "1"], { path: slurm.path });
  await go("jobs");
  await page.getByRole("link", { name: "train" }).click();
  await eventually(async () => assert.ok((await api("report?by=workload")).totals.gpu_seconds > 0));
  slurm.answer({ squeue: [{ ...job, State: "PENDING" }] });
  await page.getByRole("link", { name: `slurm:7@${began}` }).click();
  await page.getByText("It was requeued").waitFor();
  await page.getByRole("link", { name: "slurm:7", exact: true }).waitFor();

  await go("cost?by=workload");
  await page.getByRole("link", { name: "train" }).click();
  await page.getByText("It was requeued").waitFor();
  await tile(page, "Cost").waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /of –|– of/);
  await page.getByRole("link", { name: "slurm:7", exact: true }).click();
  await page.locator(".badge.pending").waitFor();

  await go(`jobs/slurm:7?at=${began + 1}`);
  await page.getByText("It was requeued").waitFor();
  const idAt = async (at: number) => (await api(`workloads/slurm:7?at=${at}`)).id;
  assert.equal(await idAt(began + 1), `slurm:7@${began}`);
  const again = Math.floor(Date.now() / 1000);
  slurm.answer({ squeue: [{ ...job, State: "RUNNING", StartTime: again, NodeList: "g1" }] });
  await eventually(async () => assert.deepEqual([await idAt(began + 1), await idAt(again)], [`slurm:7@${began}`, "slurm:7"]));

  slurm.hang();
  await go("nodes?need_gpus=1");
  await page.getByText("Slurm is silent").waitFor();
  assert.equal(await page.getByText("Nothing fits").count(), 0);
});

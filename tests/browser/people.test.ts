import assert from "node:assert/strict";
import { existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { binary, column, eventually, folder, launch, panel, phone, seriousFaults, shows, start, stat } from "./session";

const secret = join(folder, "client-secret");
const proxy = "build/conda/proxy/bin/oauth2-proxy";
writeFileSync(secret, "s3cret+/&");

const valuesIn = (page: Page, name: string, heading: string) => async () => [...new Set(await column(page, name, heading)())];

async function freePort(): Promise<number> {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

async function startProvider(t: TestContext, redirect: string): Promise<string> {
  const port = await freePort();
  await start(t, /ready/, "node", "tests/oidc/provider.js", String(port), redirect);
  return `http://127.0.0.1:${port}`;
}

const startHub = (t: TestContext, port: number, ...flags: string[]) => start(t, /http:\S+/, binary, "hub",
  "--listen", `127.0.0.1:${port}`, "--interval", "1s", "--email-domains", "lab.example", ...flags);

async function newPage(t: TestContext): Promise<Page> {
  const browser = await launch();
  t.after(() => browser.close());
  const context = await browser.newContext({ viewport: { width: 1400, height: 1400 } });
  context.setDefaultTimeout(40_000);
  return context.newPage();
}

async function logIn(page: Page, name: string): Promise<void> {
  await page.getByLabel("Login").fill(name);
  await page.keyboard.press("Enter");
  await page.locator("header").getByRole("link", { name, exact: true }).waitFor();
}

async function signIn(page: Page, url: string, name: string): Promise<void> {
  await page.goto(url);
  await page.getByRole("link", { name: "Continue with" }).click();
  await logIn(page, name);
}

async function signOut(page: Page, name: string): Promise<void> {
  await page.locator("header").getByRole("link", { name, exact: true }).click();
  await page.getByRole("button", { name: "Sign out" }).click();
}

async function hubWithProvider(t: TestContext, ...more: string[]) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/`;
  const flags = ["--oidc-issuer", await startProvider(t, `${url}auth/callback`), "--oidc-client-id", "gpusight",
    "--oidc-secret-file", secret, "--data", mkdtempSync(join(folder, "data-")), ...more];
  const [, hub] = await startHub(t, port, ...flags);
  async function restart(): Promise<void> {
    await new Promise((resolve) => hub.on("exit", resolve).kill());
    await startHub(t, port, ...flags);
  }
  return { url, restart };
}

test("a provider's sign-in lands where it was asked, spans tabs and a restart, and ends at sign-out", async (t) => {
  writeFileSync(join(folder, "none"), "# no targets\n");
  const { url, restart } = await hubWithProvider(t, "--scrape-file", join(folder, "none"), "--admins", "@ops");
  const page = await newPage(t);
  await signIn(page, `${url}#/account`, "root");
  assert.match(await panel(page, "You").innerText(), /Role\s+admin\s+Groups\s+ops/);
  const [cookie] = (await page.context().cookies(url)).filter(({ name }) => name.startsWith("gpusight"));
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, "Lax"]);
  await restart();
  const tab = await page.context().newPage();
  await tab.goto(`${url}#/account`);
  await tab.getByLabel("What it is for").fill("<b>cron</b>");
  await tab.getByRole("button", { name: "Make a token" }).click();
  const headers = { Authorization: `Bearer ${await tab.locator(".secret").innerText()}` };
  assert.equal((await (await fetch(`${url}api/v1/me`, { headers })).json()).name, "root");
  await shows(column(tab, "Personal tokens", "For"), ["<b>cron</b>"]);
  assert.deepEqual(await seriousFaults(tab), []);
  tab.once("dialog", (dialog) => void dialog.accept());
  await tab.getByRole("button", { name: "Revoke" }).click();
  await shows(column(tab, "Who changed what", "Did"), ["revoke token", "create token", "sign in"]);
  assert.equal((await fetch(`${url}api/v1/me`, { headers })).status, 401);
  await signOut(tab, "root");
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.equal((await fetch(`${url}api/v1/me`, { headers: { Cookie: `${cookie.name}=${cookie.value}` } })).status, 401);
});

test("a member's first page is their own, a lead's has their group, and no page has a refusal", async (t) => {
  const { url } = await hubWithProvider(t, "--demo", "--visibility", "own", "--leads", "vision=nlp1");
  const page = await newPage(t);
  const refused: string[] = [];
  await signIn(page, url, "nlp1");
  page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));
  assert.equal(await page.locator("h1").innerText(), "Mine");
  await shows(valuesIn(page, "Running and waiting", "User"), ["nlp1"]);
  await shows(() => stat(page, "GPUs held now").textContent(), "16");
  await shows(column(page, "Budgets", "Group"), ["language"]);
  await panel(page, "Last to end").locator("tbody tr").first().waitFor();
  await panel(page, "Where can I run now?").locator("tbody tr").first().waitFor();
  assert.deepEqual(await seriousFaults(page), []);
  await page.getByRole("button", { name: "vision" }).click();
  await shows(valuesIn(page, "Running and waiting", "Group"), ["vision"]);
  for (const place of "cluster nodes nodes/demo-a100-01 gpus jobs queue users cost capacity findings".split(" ")) {
    await page.goto(`${url}#/${place}`);
    await eventually(async () => assert.doesNotMatch(await page.locator("main").innerText(), /Loading/));
    assert.doesNotMatch(await page.locator("main").innerText(), /bio1|biology|fold-batch|Plan it|Evidence for/, place);
  }
  assert.deepEqual(refused, []);
  await page.setViewportSize(phone.viewport);
  await page.goto(url);
  await panel(page, "Last to end").locator("tbody tr").first().waitFor();
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});

test("a viewer is shown everyone's work, and no button that changes anything", async (t) => {
  const { url } = await hubWithProvider(t, "--demo", "--viewers", "@language");
  const page = await newPage(t);
  const refused: string[] = [];
  await signIn(page, url, "nlp1");
  page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));
  let seen = "";
  for (const place of "nodes/demo-a100-01 jobs cost findings sources account".split(" ")) {
    await page.goto(`${url}#/${place}`);
    await page.locator("main tbody tr").first().waitFor();
    await eventually(async () => assert.doesNotMatch(await page.locator("main").innerText(), /Loading/));
    seen += await page.locator("main").innerText();
  }
  for (const shown of [/bio1/, /Evidence for/, /Who changed what/, /Role\s+viewer/]) assert.match(seen, shown);
  assert.doesNotMatch(seen, /Plan it|Acknowledge|Close the month|Free it/);
  assert.deepEqual(refused, []);
});

const skip = !existsSync(proxy) && !process.env.CI && "needs conda-forge's oauth2-proxy; install micromamba";

test("oauth2-proxy signs a person in and out", { skip }, async (t) => {
  const [hubPort, port] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${port}/`;
  const issuer = await startProvider(t, `${url}oauth2/callback`);
  await startHub(t, hubPort, "--demo", "--auth-header", "X-Forwarded-Email", "--auth-groups-header", "X-Forwarded-Groups",
    "--auth-proxy", "127.0.0.1", "--auth-sign-out-url", "/oauth2/sign_out");
  await start(t, /OAuthProxy configured/, proxy, "--provider=oidc", `--oidc-issuer-url=${issuer}`, "--client-id=gpusight",
    `--client-secret-file=${secret}`, `--http-address=127.0.0.1:${port}`, `--redirect-url=${url}oauth2/callback`,
    `--upstream=http://127.0.0.1:${hubPort}`, "--email-domain=*", `--cookie-secret=${"k".repeat(32)}`, "--cookie-secure=false",
    "--code-challenge-method=S256", "--scope=openid email groups", "--request-logging=false", "--auth-logging=false");
  const page = await newPage(t);
  await eventually(() => page.goto(url));
  await page.getByRole("button", { name: "Sign in" }).click();
  await logIn(page, "vision1");
  await page.goto(`${url}#/jobs`);
  await shows(valuesIn(page, "Jobs", "Group"), ["vision"]);
  const forged = await page.request.get(`${url}api/v1/me`, { headers: { "X-Forwarded-Email": "nlp1@lab.example" } });
  assert.equal((await forged.json()).name, "vision1");
  await signOut(page, "vision1");
  await page.getByRole("button", { name: "Sign in with" }).waitFor();
  assert.equal((await page.request.get(`${url}api/v1/me`)).status(), 403);
});

// A real OpenID provider on loopback, which takes any name: node provider.js PORT REDIRECT_URL...
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { argv, stdout } from "node:process";
import { URL } from "node:url";
import Provider from "oidc-provider";

const [port, ...redirects] = argv.slice(2);
const issuer = `http://127.0.0.1:${port}`;
const groups = { nlp1: ["language"], vision1: ["vision"], root: ["ops"] };
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const provider = new Provider(issuer, {
  clients: [{ client_id: "gpusight", client_secret: "s3cret+/&", redirect_uris: redirects }],
  jwks: { keys: [key] },
  cookies: { keys: ["for tests"] },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  renderError: (context, out) => void (context.body = out.error),
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@lab.example`, email_verified: true, groups: groups[sub] ?? [] }),
  }),
});

// Its own pages for development load a font from elsewhere.
async function interact(request, response) {
  const accountId = new URL(request.url, issuer).searchParams.get("login");
  const { params } = await provider.interactionDetails(request, response);
  if (!accountId)
    return response.setHeader("Content-Type", "text/html").end('<form><input name="login" aria-label="Login"></form>');
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const answer = provider.callback();
createServer((request, response) => (request.url.startsWith("/interaction/") ? interact : answer)(request, response))
  .listen(Number(port), "127.0.0.1", () => stdout.write("ready\n"));

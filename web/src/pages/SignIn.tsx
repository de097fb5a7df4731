import type { JSX } from "preact";
import { useAction } from "../action";
import { send, SignedOut } from "../api";
import { Problem } from "../parts/Bits";

const placeKey = "gpusight-place";
const refusal = "The hub refused that token.";

/** A provider sends the browser back to the first page, so the one that was wanted is kept meanwhile. */
export function returnToPlace(): void {
  const place = sessionStorage.getItem(placeKey);
  sessionStorage.removeItem(placeKey);
  if (place) history.replaceState(null, "", place);
}

async function signIn(token: string): Promise<void> {
  // A header cannot carry other characters, so such a token cannot be the right one.
  if (!/^[ -~]*$/.test(token)) throw new Error(refusal);
  await send("session", {}, "POST", token).catch((error: Error) => {
    throw error instanceof SignedOut ? new Error(refusal) : error;
  });
}

export function SignIn({ ways }: { ways: string[] }): JSX.Element {
  const { run, problem } = useAction();
  const hasProvider = ways.includes("oidc");
  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const token = String(new FormData(event.currentTarget).get("token")).trim();
    run(`sign in ${token}`, () => signIn(token));
  }
  return (
    <form class="panel sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      {hasProvider && (
        <a class="button" href="auth/login" onClick={() => sessionStorage.setItem(placeKey, location.hash)}>
          Continue with your organization's account
        </a>
      )}
      {ways.includes("proxy") && <p>This hub knows people by its proxy. Open it at the proxy's address.</p>}
      <label for="token">
        {hasProvider ? "Or enter" : "Enter"} a personal token, or the one in this hub's <code>--token-file</code>.
      </label>
      <input id="token" name="token" type="password" autocomplete="current-password" required autofocus={!hasProvider} />
      {ways.includes("munge") && <p class="quiet">On the cluster, <code>gpusight token create</code> makes you one.</p>}
      <button>Sign in</button>
      <Problem text={problem} />
    </form>
  );
}

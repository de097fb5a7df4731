import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { send, SignedOut } from "../api";
import { refreshAll } from "../live";

const placeKey = "gpusight-place";
const refusal = "The hub refused that token.";

/** A provider sends the browser back to the first page, so the one that was wanted is kept meanwhile. */
export function returnToPlace(): void {
  const place = sessionStorage.getItem(placeKey);
  sessionStorage.removeItem(placeKey);
  if (place) history.replaceState(null, "", place);
}

export function SignIn({ ways }: { ways: string[] }): JSX.Element {
  const [problem, setProblem] = useState("");
  const hasProvider = ways.includes("oidc");
  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const token = String(new FormData(event.currentTarget).get("token")).trim();
    // A header cannot carry other characters, so such a token cannot be the right one.
    if (!/^[ -~]*$/.test(token)) setProblem(refusal);
    else send("session", {}, "POST", token)
      .then(refreshAll, (error: Error) => setProblem(error instanceof SignedOut ? refusal : error.message));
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
      {problem && <p class="alarm" role="alert">{problem}</p>}
    </form>
  );
}

import type { JSX } from "preact";
import { hasToken, keepToken, type Source } from "./api";
import { count } from "./format";

export function SourceErrors({ sources }: { sources: Source[] }): JSX.Element | null {
  const failing = sources.filter((source) => source.error !== null);
  if (failing.length === 0) return null;
  return (
    <details class="notice bad" open={failing.length <= 3}>
      <summary>Trouble with {count(failing.length, "source")}</summary>
      <ul>
        {failing.map(({ kind, name, error }) => <li key={`${kind} ${name}`}><b>{name}</b>: {error}</li>)}
      </ul>
    </details>
  );
}

export function SignIn({ onToken }: { onToken: () => void }): JSX.Element {
  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    keepToken(String(new FormData(event.currentTarget).get("token")).trim());
    onToken();
  }
  return (
    <form class="sign-in" onSubmit={submit}>
      <label for="token">Enter the token from this hub's <code>--token-file</code>.</label>
      <input id="token" name="token" type="password" autocomplete="current-password" required autofocus />
      <button>Sign in</button>
      {hasToken() && <p class="fault" role="alert">The hub refused that token.</p>}
    </form>
  );
}

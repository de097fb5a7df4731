/** Who you are, your tokens, and for an admin or a viewer the record of who changed what. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { requireYes, useAction } from "../action";
import { ask, send } from "../api";
import { countWith } from "../format";
import { isAdmin, isKnownAdmin, isNamed, readsEverything } from "../me";
import { Facts, Panel, Problem, When } from "../parts/Bits";
import { type Column, Table } from "../parts/Table";
import type { AuditEntry, List, Me, Token } from "../types";

const sights = { own: "Your own work", group: "Your own work, and your groups'", all: "Everyone's work" };
const lives = { "30 days": 30, "1 year": 365, "until revoked": 0 };

async function signOut({ sign_out_url: next }: Me): Promise<void> {
  await send("session", {}, "DELETE");
  location.assign(next ?? location.pathname);
}

/** A token ends with the one that made it. */
function endingWith(id: string, all: Token[]): string[] {
  return [id, ...all.filter(({ parent }) => parent === id).flatMap((child) => endingWith(child.id, all))];
}

function revokingQuestion({ id, user, note }: Token, all: Token[], me: Me): string {
  const ending = endingWith(id, all);
  return [
    `Revoke the token ${id} of ${user}${note ? ` (${note})` : ""}? It cannot be undone.`,
    ...(ending.length > 1 ? [`That also ends ${countWith(ending.length - 1, "token")} made with it.`] : []),
    ...(ending.includes(me.token_id ?? "") ? ["You are signed in with it, so this signs you out."] : []),
  ].join("\n\n");
}

interface Made extends Token { token: string }

function Tokens({ me }: { me: Me }): JSX.Element {
  const [made, setMade] = useState<Made[]>([]);
  const { run, problem } = useAction();
  function create(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const { user, note, days } = Object.fromEntries(new FormData(event.currentTarget));
    const seconds = 86_400 * Number(days) || null;
    run(`make ${JSON.stringify([user, note, days])}`, async () => {
      const token = await ask<Made>("tokens", { user: user || null, note: note || null, seconds });
      setMade((earlier) => [...earlier, token]);
    });
  }
  const revoke = (token: Token) => (): void => run(`revoke ${token.id}`, async () => {
    const all = (await ask<List<Token>>("tokens?limit=100000")).items;
    requireYes(revokingQuestion(token, all, me));
    const { warning } = (await (await send(`tokens/${token.id}`, {}, "DELETE")).json()) as { warning?: string };
    setMade((earlier) => earlier.filter(({ id }) => !endingWith(token.id, all).includes(id)));
    return warning;
  });
  const columns: Column<Token>[] = [
    { title: "Id", field: "id" },
    { title: "User", field: "user", fit: "name" },
    { title: "For", field: "note", fit: "name", firstOnPhone: true },
    { title: "Made", field: "created_at", cell: ({ created_at: at }) => <When at={at} /> },
    { title: "Last used", field: "last_used_at", cell: ({ last_used_at: at }) => (at ? <When at={at} /> : "never") },
    { title: "Ends", field: "expires_at", cell: ({ expires_at: at }) => <When at={at} /> },
    { title: "Ends with token", field: "parent" },
    { title: "Action", firstOnPhone: true, cell: (token) => <button onClick={revoke(token)}>Revoke</button> },
  ];
  return (
    <Panel title="Personal tokens">
      <Table name="t" size={20} route="tokens" columns={columns} keyOf={({ id }) => id}
        empty="None. A token lets a script or a command act as its user." />
      <form class="plan" onSubmit={create}>
        {isAdmin() && <label>Whose <input name="user" required={!isNamed()} /></label>}
        <label>What it is for <input name="note" /></label>
        <label>Lasts <select name="days">
          {Object.entries(lives).map(([text, days]) => <option key={text} value={days}>{text}</option>)}
        </select></label>
        <button>Make a token</button>
      </form>
      {made.map(({ id, token }) =>
        <p key={id} role="status">Copy token {id} now, as it is not shown again: <code class="secret">{token}</code></p>)}
      <Problem text={problem} />
    </Panel>
  );
}

function Unbind(): JSX.Element {
  const [freed, setFreed] = useState("");
  const { run, problem } = useAction();
  function free(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const name = String(new FormData(event.currentTarget).get("name"));
    run(`free ${name}`, async () => {
      setFreed("");
      requireYes(`End the sessions and tokens of ${name}, and give the name to the next account that signs in with it?`);
      await send(`users/${encodeURIComponent(name)}/unbind`, {});
      setFreed(name);
    });
  }
  return (
    <Panel title="Free a name">
      <form class="plan" onSubmit={free}>
        <label>Name <input name="name" required /></label>
        <button>Free it</button>
        <span class="quiet">With OpenID Connect, a name belongs to the account that first used it.</span>
      </form>
      {freed && <p role="status">{freed} is free.</p>}
      <Problem text={problem} />
    </Panel>
  );
}

const auditColumns: Column<AuditEntry>[] = [
  { title: "When", field: "at", cell: ({ at }) => <When at={at} /> },
  { title: "Who", field: "user", fit: "name", firstOnPhone: true },
  { title: "Did", field: "action", firstOnPhone: true, cell: ({ action }) => action.replaceAll("_", " ") },
  { title: "To", field: "subject", fit: "name" },
  { title: "Note", field: "note", fit: "prose" },
  { title: "Signed in by", field: "way" },
  { title: "From", field: "address" },
];

export function AccountPage({ me }: { me: Me }): JSX.Element {
  const { run, problem } = useAction();
  const leave = (): void => run("sign out", () => signOut(me));
  return (
    <>
      <Panel title="You" tools={(me.has_session || me.sign_out_url) && <button onClick={leave}>Sign out</button>}>
        <Facts of={{ Name: me.name, Role: me.role, Groups: me.groups.join(", "), Leads: me.leads.join(", "),
          Sees: sights[me.visibility], "Signed in by": me.way }} />
        <Problem text={problem} />
      </Panel>
      <Tokens me={me} />
      {isKnownAdmin() && me.way !== "local" && <Unbind />}
      {readsEverything() && (
        <Panel title="Who changed what">
          <Table name="a" size={20} seconds={15} route="audit" columns={auditColumns}
            keyOf={({ at, action, subject }) => [at, action, subject].join()} empty="Nothing has been changed." />
        </Panel>
      )}
    </>
  );
}

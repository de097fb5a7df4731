/** The hub gives a member one answer for another's work and for work that never was, so the page says both. */
import type { ComponentChildren, JSX } from "preact";
import type { Live } from "../live";
import { seesAll } from "../me";
import { linkTo } from "../place";
import { Answered } from "./Bits";

export function Unseen({ what }: { what: string }): JSX.Element {
  return (
    <p class="empty">
      Either you may not see this {what}, or there is no such {what}. Your own work is under <a href={linkTo("mine")}>Mine</a>.
    </p>
  );
}

export function AnsweredIfSeen<T>(props: { what: string; live: Live<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  const isUnseen = !seesAll() && props.live.problem?.message.includes("that you may see");
  return isUnseen ? <Unseen what={props.what} /> : <Answered live={props.live}>{props.children}</Answered>;
}

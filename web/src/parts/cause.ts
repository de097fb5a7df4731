import type { Card } from "../types";

export const spellCause = (cause: string): string => cause.replace("_", " ");

/** Why a run ended badly. Null for one that has not ended, or that ended well. */
export function causeOf({ cause, outcome }: Card): string | null {
  if (outcome?.requeued && cause !== "hardware") return "requeued";
  return cause && cause !== "none" ? spellCause(cause) : null;
}

export const unknown = "–";

export function percent(ratio: number | null): string {
  return ratio === null ? unknown : `${Math.round(ratio * 100)}%`;
}

export function power(watts: number | null): string {
  if (watts === null) return unknown;
  return watts >= 1000 ? `${(watts / 1000).toFixed(1)} kW` : `${Math.round(watts)} W`;
}

export function temperature(celsius: number | null): string {
  return celsius === null ? unknown : `${Math.round(celsius)}°C`;
}

export function memory(used: number | null, total: number | null): string {
  if (used === null && total === null) return unknown;
  const [size, unit] = Math.max(used ?? 0, total ?? 0) >= 2 ** 40 ? [2 ** 40, "TiB"] : [2 ** 30, "GiB"];
  const amount = (bytes: number | null): string =>
    bytes === null ? unknown : (bytes / size).toFixed(bytes === 0 || bytes >= 10 * size ? 0 : 1);
  return `${amount(used)} / ${amount(total)} ${unit}`;
}

export function model(name: string | null): string {
  return name?.replace(/^(NVIDIA )?(GeForce )?/, "") ?? "";
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

export const gpuStates = ["busy", "idle", "free", "unavailable", "unknown"] as const;
export type GpuState = (typeof gpuStates)[number];

export interface Cluster {
  nodes: { total: number; up: number; unhealthy: number };
  gpus: Record<GpuState | "total" | "allocated", number>;
  memory_total_bytes: number | null;
  memory_used_bytes: number | null;
  utilization: number | null;
  power_watts: number | null;
  workloads: { running: number };
  demo: boolean;
}

export interface Gpu {
  uuid: string;
  node: string;
  index: number | null;
  model: string | null;
  mig_profile: string | null;
  gpu_instance_id: number | null;
  state: GpuState;
  fault: string | null;
  holders: string[];
  utilization: number | null;
  memory_used_bytes: number | null;
  memory_total_bytes: number | null;
  temperature_celsius: number | null;
  power_watts: number | null;
}

export interface FleetNode {
  name: string;
  status: string;
  healthy: boolean;
}

export interface Source {
  kind: string;
  name: string;
  error: string | null;
}

export interface Fleet {
  cluster: Cluster;
  nodes: FleetNode[];
  gpus: Gpu[];
  sources: Source[];
}

export class SignedOut extends Error {}

const tokenKey = "gpusight-token";

export function hasToken(): boolean {
  return sessionStorage.getItem(tokenKey) !== null;
}

export function keepToken(token: string): void {
  sessionStorage.setItem(tokenKey, token);
}

async function get<T>(route: string): Promise<T> {
  const token = sessionStorage.getItem(tokenKey);
  // A header cannot carry other characters, so such a token cannot be the right one.
  if (token !== null && !/^[ -~]*$/.test(token)) throw new SignedOut();
  // Relative, so that it works under a proxy's sub-path.
  const response = await fetch(`api/v1/${route}`, {
    headers: token === null ? {} : { Authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(15_000),
  });
  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return (await response.json()) as T;
}

async function list<T>(route: string, fields: (keyof T & string)[]): Promise<T[]> {
  return (await get<{ items: T[] }>(`${route}?limit=1000000&fields=${fields.join(",")}`)).items;
}

export async function loadFleet(): Promise<Fleet> {
  const cluster = await get<Cluster>("cluster");
  const [nodes, gpus, sources] = await Promise.all([
    list<FleetNode>("nodes", ["name", "status", "healthy"]),
    list<Gpu>("gpus", [
      "uuid", "node", "index", "model", "mig_profile", "gpu_instance_id", "state", "fault", "holders",
      "utilization", "memory_used_bytes", "memory_total_bytes", "temperature_celsius", "power_watts",
    ]),
    list<Source>("sources", ["kind", "name", "error"]),
  ]);
  return { cluster, nodes, gpus, sources };
}

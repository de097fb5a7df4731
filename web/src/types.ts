export type Maybe = number | null;
export const gpuStates = ["unknown", "busy", "idle", "unavailable", "free"] as const;
export type GpuState = (typeof gpuStates)[number];

export const jobStates = ["running", "pending", "suspended", "succeeded", "failed", "cancelled", "ended"] as const;
export type JobState = (typeof jobStates)[number];
export const causes =
  ["application", "cancelled", "gpu_memory", "hardware", "host_memory", "none", "preempted", "time_limit", "unknown"];

export interface List<T> { items: T[]; total: number }

export interface Scheduler {
  kind: string; name: string; has_partitions: boolean; stale: boolean; last_seen_at: Maybe; error: string | null;
}

export interface Cluster {
  nodes: Record<"total" | "up" | "allocated" | "unhealthy", number>;
  gpus: Record<GpuState | "total" | "allocated" | "sick", number>;
  workloads: Record<JobState, number>;
  coverage: Record<"known" | "read" | "missed" | "held" | "owned", number>;
  memory_total_bytes: Maybe; memory_allocated_bytes: Maybe; memory_used_bytes: Maybe;
  utilization: Maybe; power_watts: Maybe;
  gpus_read: number; incidents_unanswered: number; quotas: number; services: number; sources_failing: number; has_slurm: boolean;
  currency: string; store_error: string | null; prices_error: string | null; demo: boolean; schedulers: Scheduler[];
  clusters: string[];
}

export interface FleetNode {
  name: string; address: string | null; role: string | null; model: string | null; status: string; healthy: boolean;
  gpu_mode: string; gpus: number; gpus_allocated: number; gpus_free: number; utilization: Maybe; power_watts: Maybe;
  memory_total_bytes: Maybe; memory_allocated_bytes: Maybe; memory_used_bytes: Maybe;
  places: string[];
  id: string; fault: string | null; unwatched: boolean; gpus_unknown: number; gpu_memory_bytes: Maybe;
  gpus_given: Maybe; gpus_found: Maybe; not_understood: string[]; closed: boolean; scheduler_state: string | null;
  error: string | null; reason: string | null; instance_type: string | null; unchecked: string[]; maintenance: string | null;
}

export interface Gpu {
  uuid: string | null; node: string; index: Maybe; model: string | null; state: GpuState; fault: string | null;
  healthy: boolean | null; node_fault: string | null;
  mig_profile: string | null; gpu_instance_id: Maybe; holders: string[]; workloads: string[];
  pci_bus_id: string | null; serial: string | null; driver_version: string | null;
  utilization: Maybe; memory_used_bytes: Maybe; memory_total_bytes: Maybe;
  temperature_celsius: Maybe; power_watts: Maybe; power_limit_watts: Maybe;
  recovery_action: Maybe; fabric_state: Maybe; fabric_health: Maybe; clique: string | null;
}

export interface Process {
  node: string; pid: number; name: string | null; user: string | null; gpu_index: Maybe; gpu_instance_id: Maybe;
  memory_used_bytes: Maybe; utilization: Maybe; workload: string | null; genv_environment: string | null;
}

export interface Tally {
  gpu_seconds: Maybe; busy_gpu_seconds: Maybe; idle_gpu_seconds: Maybe; unobserved_gpu_seconds: Maybe;
  energy_joules: Maybe; cost: Maybe; idle_cost: Maybe; unpriced_gpu_seconds: Maybe;
}

export interface Outcome {
  cause: string; summary: string; findings: string[]; lost_gpu_seconds: Maybe; node: string | null; requeued: boolean;
}

export interface Workload extends Tally {
  id: string; name: string | null; type: string; user: string | null; group: string | null; state: string;
  stale: boolean; lingering: boolean; reason: string | null; started_at: Maybe; ended_at: Maybe; nodes: string[];
  gpus_requested: Maybe; gpus_allocated: Maybe; most_gpus: Maybe; utilization: Maybe; mean_utilization: Maybe;
  memory_requested_bytes: Maybe; memory_used_bytes: Maybe; peak_memory_bytes: Maybe; gpu_memory_bytes: Maybe;
  cpu_cores: Maybe; host_memory_bytes: Maybe; submitted_at: Maybe; duration_seconds: Maybe; wait_seconds: Maybe;
  job_number: string | null; alias: string | null; namespace: string | null; partition: string | null;
  time_limit_seconds: Maybe; mean_sm_activity: Maybe; mean_tensor_activity: Maybe; mean_memory_activity: Maybe;
  mean_busiest_thread: Maybe; mean_io_stall: Maybe; mean_cpu_stall: Maybe;
  cause: string | null; outcome: Outcome | null; sweep: string | null; tasks: Record<string, number> | null;
}

export interface Instance {
  name: string; node: string | null; state: string | null; gpus: string[]; memory_used_bytes: Maybe; utilization: Maybe;
  mean_utilization: Maybe; peak_memory_bytes: Maybe;
}

export interface JobRun { id: string; state: string; requeued: boolean }

export interface Outlier {
  node: string | null; index: Maybe; gpu: string | null; metric: string; value: Maybe; peers_value: Maybe; seconds: Maybe;
}

export interface Card extends Workload {
  limit: string; limit_share: Maybe; limit_summary: string | null;
  verdict: string; comparison: string | null; idle_share: Maybe; instances: Instance[]; runs: JobRun[];
  place: string | null; place_nodes: Maybe; outliers: Outlier[]; outlier_count: Maybe; serves: boolean;
}

export interface Owner {
  name: string; gpus: Maybe; idle_gpus: Maybe; utilization: Maybe; memory_used_bytes: Maybe;
  running: number; pending: number; environments: number; processes: Maybe;
}

export interface Quota {
  name: string; group: string | null; kind: string; resource: string; min: Maybe; max: Maybe; used: Maybe; stale: boolean;
}

export interface ReportRow extends Tally {
  key: string; utilization: Maybe; idle_share: Maybe; free_gpu_seconds: Maybe;
  unavailable_gpu_seconds: Maybe; unknown_gpu_seconds: Maybe;
  name: string | null; user: string | null; group: string | null; sm_activity: Maybe;
  prompt_tokens: Maybe; generated_tokens: Maybe;
  /** The cost, rounded so that the rows add up. A report has it if it is asked for its `amounts`. */
  amount?: Maybe;
}

export interface Reconciliation {
  month: string; ended: boolean; currency: string; cost: Maybe; total: Maybe; previous_month: string; previous_total: Maybe;
  adjustment: Maybe; previous_adjustment: Maybe;
  steps: { summary: string; amount: number }[];
}

export interface Report extends List<ReportRow> {
  totals: ReportRow; from: number; to: number; ledger_from?: Maybe; reconciliation?: Reconciliation | null;
  electricity: { energy_joules: Maybe; cost: Maybe; co2_kilograms: Maybe };
}

export interface Budget {
  group: string; budget: Maybe; spent: Maybe; forecast: Maybe; unpriced_gpu_seconds: Maybe;
  cost: Maybe; adjustments: Maybe; credits: Maybe;
}

export interface StatementLine {
  group: string; gpu_hours: number; unpriced_gpu_hours: number; amount: Maybe; adjustment: number; previous_amount: Maybe;
  adjustment_unpriced_gpu_hours: number;
}

export interface Gap { from: number; to: number; cause: string; summary: string }

export interface Statement {
  month: string; closed: boolean; ended: boolean; currency: string; total: Maybe; items: StatementLine[];
  cluster?: string; seen_by?: string; warning?: string;
  /** A month that was closed before gaps were tracked has none of these. */
  complete?: boolean; gaps?: Gap[]; ledger_from?: string | null;
}

export interface Answer { at: number; how: string; by: string | null; note: string | null; until: Maybe }

export interface Finding {
  is_waste: boolean; workload_names: string[];
  id: string; kind: string; severity: string; state: string; node: string | null; gpu: string | null;
  workload: string | null; users: string[]; since: number; closed_at: Maybe; summary: string; action: string;
  times_before: number; acknowledged_at: Maybe; silenced: boolean; note: string | null;
  group: string | null; maintenance: string | null; evidence: Record<string, number>; serial: string | null;
  workloads: string[]; silenced_until: Maybe; answers: Answer[]; remedy: string; incident: string | null;
}

/** What an incident shares with a finding, and by which either is answered. */
export type Answerable = Pick<Finding, "id" | "severity" | "state" | "is_waste" | "users" | "group" | "silenced" |
  "acknowledged_at" | "maintenance">;

export interface Incident extends Answerable {
  summary: string; action: string; remedy: string; since: number; closed_at: Maybe; place: string | null;
  nearest_place: string | null; nodes: string[]; findings: string[]; workloads: string[];
}

export interface Maintenance { id: string; nodes: string[]; from: number; until: number; note: string | null }

export interface Source {
  kind: string; name: string; up: boolean; error: string | null; last_seen_at: Maybe; nodes: number; node: string | null;
}

export interface History extends List<{ labels: Record<string, string | number>; points: [number, number][] }> {
  step: number; from: number; to: number;
}

export interface TimelineEvent {
  at: number; kind: string; node: string | null; workload: string | null; summary: string; finding: string | null;
}

export interface Reliability {
  key: string; faults: number; workloads_hit: number; lost_gpu_seconds: Maybe; mean_seconds_between_faults: Maybe;
  down_gpu_seconds: Maybe; last_fault_at: Maybe; nodes: string[]; kinds: string[];
}

interface Vacancy { node: string; model: string | null; mig_profile: string | null; gpus_free: number;
  memory_unused_bytes: Maybe }
export interface Offer extends Vacancy, Record<"scheduler" | "ask_for" | "warning", string | null> {
  indexes: Maybe[]; places: string[];
}
export interface NearMiss extends Vacancy {
  idle_holders: { workload: string; name: string | null; user: string | null; gpus: number }[];
}
export interface SilentScheduler { scheduler: string; cluster: string | null; answered_at: Maybe }
export interface SickNode { node: string; gpus: number; fault: string }

export interface FreeAnswer extends List<Offer> {
  nearest: NearMiss[]; silent_schedulers: SilentScheduler[]; sick_nodes: SickNode[]; reason: string | null;
  together?: { summary: string; ask_for: string | null };
}

export interface Capacity extends Record<"gpus" | "held_gpus" | "stranded_gpus" | "jobs_started"
  | "in_service_gpus" | "waiting_gpus" | "needed_gpus" | "wait_limit_seconds" | "gap_seconds"
  | "demand_peak_gpus" | "demand_p95_gpus" | "wait_median_seconds" | "wait_p95_seconds", Maybe> {
  too_short: boolean;
  model: string; verdicts: string[]; week: Maybe[];
  points: { at: number; held: number; waiting: number; supply: Maybe }[];
  waits: (Record<"jobs" | "median_seconds" | "p95_seconds" | "longest_seconds", Maybe> & { by: string; key: string })[];
  stranded_nodes: { node: string; gpus: number; why: string }[];
}
export interface CapacityAnswer extends List<Capacity> { totals: Capacity; step: number }

export interface Me {
  name: string; role: "admin" | "viewer" | "lead" | "member"; groups: string[]; leads: string[];
  visibility: "own" | "group" | "all";
  way: "open" | "token-file" | "token" | "oidc" | "proxy" | "munge" | "local" | "viewer-token";
  token_id: string | null;
  has_session: boolean; sign_out_url: string | null; is_shared: boolean; notice: string | null;
}
export interface Token {
  id: string; user: string; note: string | null; created_at: number; last_used_at: Maybe; expires_at: Maybe;
  parent: string | null;
}
export interface AuditEntry {
  at: number; user: string | null; action: string; subject: string | null; note: string | null; way: string;
  address: string | null;
}

export interface TokenPrice {
  model: string | null; gpu_model: string | null; generated_tokens: Maybe; counted_gpu_seconds: Maybe;
  cost_per_million_tokens: Maybe; joules_per_token: Maybe; tokens_per_gpu_second: Maybe;
}

interface Load { requests_running: Maybe; requests_waiting: Maybe; kv_cache_usage: Maybe }

interface Served extends Load {
  prompt_tokens: Maybe; generated_tokens: Maybe; cost: Maybe; cost_per_million_tokens: Maybe; joules_per_token: Maybe;
  first_token_p95_seconds: Maybe; replicas: Maybe;
}

export interface ServiceHour extends Served { at: number }
export interface ReplicaHour { hour: number; replicas: Maybe; replicas_needed: Maybe }

export interface Service extends Served {
  workload: string; name: string | null; user: string | null; group: string | null; model: string | null;
  engine: string | null; running: boolean; replicas_read: Maybe; gpus: Maybe; gpu_models: string[];
  gpu_seconds: Maybe; counted_gpu_seconds: Maybe; first_token_p50_seconds: Maybe; most_requests_waiting: Maybe;
  replicas_needed: Maybe; fullest_kv_cache_usage: Maybe;
  replicas_needed_bound: "upper" | "lower" | "estimate" | null;
}

export interface Replica extends Load {
  name: string; role: string; nodes: string[]; gpus: Maybe; read: boolean; asleep: boolean; error: string | null;
  generated_tokens_per_second: Maybe; quiet_seconds: Maybe;
}

export interface ServiceCard extends Service {
  from: number; to: number; models: (string | null)[]; replica_list: Replica[]; hours: ServiceHour[];
  cost_note: string | null;
  replicas_summary: string | null; replicas_by_hour: ReplicaHour[] | null;
}

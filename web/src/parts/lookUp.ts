/** What the header's search asks of the hub. Each list leaves out what its reader may not see. */
import { askUnless, type Parameters, withQuery } from "../api";
import { position } from "../format";
import { linkTo } from "../place";
import type { List, Workload } from "../types";
import { quoted } from "./Filters";

export interface Found { name: string; about: string; link: string; isExact: boolean }
/** `cut` and `failed` name the kinds that have more matches than are given, and those that could not be searched. */
export interface Results { found: Found[]; cut: string[]; failed: string[] }

interface Matches { found: Found[]; total: number }
interface Named { name: string }
type GpuNames = Record<"uuid" | "mig_uuid" | "serial" | "pci_bus_id", string | null>
  & { node: string; index: number | null; gpu_instance_id: number | null };

const gpuFields = "node,index,gpu_instance_id,uuid,mig_uuid,serial,pci_bus_id";
const mostOfAKind = 6;
/** Fewer characters are in nearly every UUID. */
const shortestGpuName = 5;

const fold = (text: string): string => text.toUpperCase().toLowerCase().normalize();

function searches(text: string, unwanted: AbortSignal): Record<string, false | Promise<Matches>> {
  const bare = fold(text.replace(/^"|"$/g, ""));
  const isAny = (...names: (string | null)[]): boolean => names.some((name) => name !== null && fold(name) === bare);
  const fits = (name: string | null): boolean => (/^".+"$/.test(text) ? isAny(name) : fold(name ?? "").includes(bare));

  // As findings print them: "job 412 (ana)", "RayJob research/tune" and "gpu1 GPU 3".
  const ofJob = /^(?:job (?=\d)|[a-z]+ (?=\S+\/))(\S+)(?: \(.*\))?$/i.exec(text)?.[1] ?? text;
  const [, gpuNode, gpuIndex] = /^(\S+) GPU (\d+)(?::\d+)?$/i.exec(text) ?? [];

  /** With `keeps`, the hub gives more than is wanted, and it is sifted here. */
  async function list<T>(route: string, query: Parameters, show: (item: T) => Found, keeps?: (item: T) => boolean) {
    const { items, total } = await askUnless<List<T>>(unwanted, withQuery(route, { ...query, limit: keeps ? 500 : mostOfAKind }));
    const kept = items.filter(keeps ?? Boolean).map(show).sort(exactFirst);
    return { found: kept.slice(0, mostOfAKind), total: total - items.length + kept.length };
  }
  const named = (about: string) => list<Named>(`${about}s`, { search: text, fields: "name" },
    ({ name }) => ({ name, about, link: linkTo(`${about}s`, name), isExact: isAny(name) }));
  const ofNodes = (about: string, field: string, filter: (value: string) => Parameters) =>
    list<{ value: string }>("nodes", { [`${field}.has`]: text, values: field },
      ({ value }) => ({ name: value, about, link: linkTo("nodes", "", filter(value)), isExact: isAny(value) }),
      ({ value }) => fits(value));
  const byId = (about: string) => list<{ id: string; summary: string }>(`${about}s`, { id: bare, from: 0, fields: "id,summary" },
    ({ id, summary }) => ({ name: id, about: `${about}: ${summary}`, link: linkTo(`${about}s`, id), isExact: true }));

  function showJob(job: Workload, how = ""): Found {
    const { id, name, job_number, alias, user, group, namespace } = job;
    const state = job.lingering ? "over, holding" : job.state;
    const labels = [user, group, namespace].map((owner) => owner && `${owner}/${name}`);
    return { name: name ?? id, about: `${id}, ${state}${how}`, link: linkTo("jobs", id),
      isExact: isAny(id, name, job_number, alias, ...labels) || [job_number, alias, ...labels].includes(ofJob) };
  }
  function showGpu({ node, index, gpu_instance_id, ...own }: GpuNames): Found {
    const names = [own.uuid, own.mig_uuid, own.serial, own.pci_bus_id];
    const gpu = position(index, gpu_instance_id);
    return { name: `${node} GPU ${gpu}`, about: names.find(fits) ?? "", link: linkTo("nodes", node, { gpu }),
      isExact: isAny(...names) };
  }

  return {
    nodes: named("node"),
    users: named("user"),
    groups: named("group"),
    jobs: list<Workload>("workloads", { from: 0, search: ofJob }, (job) => showJob(job)),
    pods: list<Workload>("workloads", { pod: text }, (job) => showJob(job, ", has such a pod")),
    services: list<{ workload: string; name: string; model: string | null }>("services",
      { q: text, fields: "workload,name,model" },
      ({ workload, name, model }) => ({ name, about: model ? `service of ${model}` : "service",
        link: linkTo("services", workload), isExact: isAny(name, model) }),
      ({ name, model }) => fits(name) || fits(model)),
    addresses: /[.:]/.test(text) && list<Named & { address: string }>("nodes", { "address.has": text, fields: "name,address" },
      ({ name, address }) => ({ name, about: `node at ${address}`, link: linkTo("nodes", name), isExact: isAny(address) }),
      () => true),
    places: ofNodes("place", "places", (place) => ({ place })),
    models: ofNodes("GPU model", "model", (model) => ({ model: quoted(model) })),
    "GPUs by place": gpuNode !== undefined && list<GpuNames>("gpus", { "node.like": gpuNode, fields: gpuFields },
      (gpu) => ({ ...showGpu(gpu), isExact: isAny(showGpu(gpu).name) }), ({ index }) => index === Number(gpuIndex)),
    GPUs: bare.length >= shortestGpuName && list("gpus", { search: text, fields: gpuFields }, showGpu),
    quotas: list<Named>("quotas", { search: text, fields: "name" },
      ({ name }) => ({ name, about: "quota", link: linkTo("quotas", "", { q: quoted(name) }), isExact: isAny(name) })),
    findings: /^[\da-f]{10,}$/.test(bare) && byId("finding"),
    incidents: /^i[\da-f]{10,}$/.test(bare) && byId("incident"),
  };
}

const exactFirst = (a: Found, b: Found): number => Number(b.isExact) - Number(a.isExact);

export async function lookUp(text: string, unwanted: AbortSignal): Promise<Results> {
  const kinds = Object.entries(/[^"]/.test(text) ? searches(text, unwanted) : {})
    .flatMap(([kind, asking]) => (asking ? [{ kind, asking }] : []));
  const answers = await Promise.all(kinds.map(async ({ kind, asking }) => ({ kind, got: await asking.catch(() => undefined) })));
  // Where nothing answers, the first one's error says why.
  if (answers.every(({ got }) => !got)) await kinds[0]?.asking;
  const found = answers.flatMap(({ got }) => got?.found ?? []).sort(exactFirst);
  return {
    found: found.filter((one, at) => found.findIndex(({ link }) => link === one.link) === at),
    cut: answers.filter(({ got }) => got && got.total > got.found.length).map(({ kind }) => kind),
    failed: answers.filter(({ got }) => !got).map(({ kind }) => kind),
  };
}

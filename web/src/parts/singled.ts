/** The GPU that is singled out in a page's charts. In the URL it is `gpu`, with `node` where the page is not that node's. */
import { position } from "../format";
import { change, here } from "../place";

/** Its `place` is `3`, or `3:2` for a MIG slice. */
export interface GpuId { node: string; place: string; uuid: string }

export const gpuIdOf = (labels: Record<string, unknown>): GpuId =>
  ({ node: String(labels.node), place: position(labels.index, labels.gpu_instance_id), uuid: String(labels.gpu) });

export const deviceOf = (place: string): string => place.split(":")[0] ?? "";

/** A device stands for all its slices, and has the readings, such as temperature, that a slice lacks. */
export function isSingledOut(one: GpuId | null | undefined): boolean {
  const { gpu, node } = here().query;
  if (!one || !gpu || (node && node !== one.node)) return false;
  return [one.place, deviceOf(one.place), one.uuid].includes(gpu) || one.place === deviceOf(gpu);
}

export function singledName(): string | null {
  const { gpu, node } = here().query;
  if (!gpu) return null;
  return [node, gpu.startsWith("GPU-") ? gpu : `GPU ${gpu}`].filter(Boolean).join(" ");
}

export const showAllGpus = (): void => change({ gpu: null, node: null }, true);

export function toggleGpu(one: GpuId): void {
  if (isSingledOut(one)) showAllGpus();
  else change({ gpu: one.place, node: here().page === "nodes" ? null : one.node }, true);
}

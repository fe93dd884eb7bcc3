// What Spillway keeps of Azure's agent pools, container groups, sizes, prices and quotas.
import type { Labels, Taint } from './cluster.js';
import type { Failure } from './failure.js';

export interface Pool {
  name: string;
  vmSize: string;
  /** The target while an operation runs, and perhaps after one failed. Only Ready nodes are capacity. */
  count: number;
  mode: 'system' | 'user';
  os: 'linux' | 'windows';
  osSku?: string;
  spot: boolean;
  maxPods: number;
  osDiskGB: number;
  zones: readonly string[];
  labels: Labels;
  taints: readonly Taint[];
  kubernetesVersion?: string;
  /** Present when the cluster autoscaler is on. Its profile is the whole cluster's, and absent if it was not read. */
  autoscaler?: { min: number; max: number; profile?: AutoscalerProfile };
  /** ARM's `provisioningState`, a free string. See `isBusy`. */
  state: string;
  stopped: boolean;
  /** Scale-down mode `Deallocate`: removed nodes stay in Kubernetes as NotReady. */
  deallocates: boolean;
  /** Why the last operation failed. */
  failure?: Failure;
  eTag?: string;
}

export interface AutoscalerProfile {
  scanMs: number;
  /** It ignores a Pending pod that is younger than this. */
  newPodDelayMs: number;
  /** It gives up on a node that has not come after this long. */
  provisionMs: number;
  /** A node goes once its requests have been under the threshold for `unneededMs`, but not this soon after any was added. */
  utilizationThreshold: number;
  unneededMs: number;
  delayAfterAddMs: number;
}

/** AKS's own defaults. */
export const DEFAULT_AUTOSCALER_PROFILE: AutoscalerProfile = {
  scanMs: 10_000,
  newPodDelayMs: 0,
  provisionMs: 900_000,
  utilizationThreshold: 0.5,
  unneededMs: 600_000,
  delayAfterAddMs: 600_000,
};

/** The profile belongs to the cluster, and is read apart from its pools. */
export function withProfile(pool: Pool, profile: AutoscalerProfile | undefined): Pool {
  return pool.autoscaler ? { ...pool, autoscaler: { ...pool.autoscaler, profile } } : pool;
}

/** Only three states are final. Any other means that an operation is running. */
export function isBusy(pool: Pool): boolean {
  return pool.state !== 'Succeeded' && pool.state !== 'Failed' && pool.state !== 'Canceled';
}

export const GROUP_TAGS = {
  owner: 'spillway-owner',
  workload: 'spillway-workload',
  templateHash: 'spillway-template',
  /** An ISO time. ARM gives a group no creation time of its own. */
  created: 'spillway-created',
} as const;

export interface GroupRun {
  /** Of its workers: `finished` once all have ended for good; `crashing` while one, or an init container, fails and restarts. */
  state: 'starting' | 'running' | 'crashing' | 'finished';
  /** When its containers began to run. */
  startedMs?: number;
  /** The last event or exit code, for a group that is not running. */
  detail?: string;
  /** It has finished, but a sidecar runs on, so it is billed until it is deleted. */
  billed?: true;
  /** Of one that runs: which sidecar keeps failing, and how. */
  sidecarFault?: string;
  /** Of one whose workers should all go on: some have ended for good. */
  depleted?: true;
  /** Of a group that runs once: its workers that have ended, well or badly. */
  ended?: { succeeded: number; failed: number };
}

export interface Group {
  name: string;
  owner?: string;
  workload?: string;
  templateHash?: string;
  createdMs?: number;
  image: string;
  /** One container each, named `worker-0`, `worker-1`... Sidecars are not counted. */
  workers: number;
  /** Of the whole group. */
  cpu: number;
  memoryGB: number;
  provisioning: 'pending' | 'succeeded' | 'failed' | 'deleting';
  /** No container is ever restarted: its workers are Jobs. */
  once?: true;
  /** Lists leave this out: it costs one GET a group. */
  run?: GroupRun;
}

export interface VmSize {
  cores: number;
  memoryGiB: number;
  gpus: number;
  arch: 'amd64' | 'arm64';
  /** The quota family in lower case: `standarddsv5family`. */
  family: string;
}

/** Dollars per node and hour. */
export interface VmPrices {
  linux?: number;
  linuxSpot?: number;
  windows?: number;
  windowsSpot?: number;
}

export interface AciPrices {
  vcpuHour: number;
  gbHour: number;
}

/** As read from Azure, by VM size in lower case. The built-in table serves for what is absent. */
export interface Catalog {
  sizes: Readonly<Record<string, VmSize>>;
  vmPrices: Readonly<Record<string, VmPrices>>;
  aciPrices?: AciPrices;
}

export interface Quota {
  limit: number;
  used: number;
}

/** A quota that is absent is unknown, and limits nothing until Azure refuses. */
export interface Quotas {
  /** By lower-case usage name: a VM family, `cores` (the region) or `lowprioritycores` (Spot). */
  vmCores: Readonly<Record<string, Quota>>;
  aciCores?: Quota;
  aciGroups?: Quota;
}

/** The creates that ACI still allows the subscription, as its reply to one said. */
export interface CreatesLeft {
  in5Minutes?: number;
  inHour?: number;
}

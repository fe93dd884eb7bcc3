// From the SDKs' shapes to the model. Snapshots hold the same shapes as JSON, so a time may be a Date or a string.
import type { Container, ContainerGroup } from '@azure/arm-containerinstance';
import type { AgentPool, ManagedCluster } from '@azure/arm-containerservice';
import {
  DEFAULT_AUTOSCALER_PROFILE,
  GROUP_TAGS,
  type AutoscalerProfile,
  type Group,
  type GroupRun,
  type Pool,
} from '../../model/capacity.js';
import type { Taint } from '../../model/cluster.js';
import { parseDurationMs } from '../../model/duration.js';
import { isSidecarName } from '../../model/group-names.js';
import { classify, flattenError } from './classify.js';

const DEFAULT_MAX_PODS = 30;
const DEFAULT_OS_DISK_GB = 128;

/** ARM keeps the letter case in which an enum was written. */
function is(value: string | undefined, expected: string): boolean {
  return value?.toLowerCase() === expected;
}

function timeMs(time: Date | string | undefined): number | undefined {
  const ms = time ? new Date(time).getTime() : NaN;
  return ms > 0 ? ms : undefined;
}

/** `key=value:Effect` or `key:Effect` */
function parseTaint(text: string): Taint {
  const [pair = '', effect] = text.split(':');
  const [key = '', value = ''] = pair.split('=');
  return { key, value, effect: effect === 'NoExecute' || effect === 'PreferNoSchedule' ? effect : 'NoSchedule' };
}

export function reducePool(pool: AgentPool): Pool {
  const state = pool.provisioningState ?? 'Succeeded';
  const count = pool.count ?? 0;
  const error = state === 'Failed' || state === 'Canceled' ? pool.status?.provisioningError : undefined;
  return {
    name: pool.name ?? '',
    vmSize: pool.vmSize ?? '',
    count,
    mode: is(pool.mode, 'system') ? 'system' : 'user',
    os: is(pool.osType, 'windows') ? 'windows' : 'linux',
    osSku: pool.osSKU,
    spot: is(pool.scaleSetPriority, 'spot'),
    maxPods: pool.maxPods ?? DEFAULT_MAX_PODS,
    // Zero asks for the default.
    osDiskGB: pool.osDiskSizeGB || DEFAULT_OS_DISK_GB,
    zones: pool.availabilityZones ?? [],
    labels: pool.nodeLabels ?? {},
    taints: (pool.nodeTaints ?? []).map(parseTaint),
    kubernetesVersion: pool.currentOrchestratorVersion ?? pool.orchestratorVersion,
    autoscaler: pool.enableAutoScaling ? { min: pool.minCount ?? 0, max: pool.maxCount ?? count } : undefined,
    state,
    stopped: is(pool.powerState?.code, 'stopped'),
    deallocates: is(pool.scaleDownMode, 'deallocate'),
    failure: error ? classify(flattenError(error)) : undefined,
    eTag: pool.eTag,
  };
}

/** Every value is text: `10m`, or `10` for seconds. One that is absent or makes no sense is the default. */
export function reduceAutoscalerProfile(profile: ManagedCluster['autoScalerProfile'] = {}): AutoscalerProfile {
  const usual = DEFAULT_AUTOSCALER_PROFILE;
  const ms = (text = ''): number | undefined => parseDurationMs(text);
  const threshold = Number.parseFloat(profile.scaleDownUtilizationThreshold ?? '');
  return {
    scanMs: ms(profile.scanInterval) || usual.scanMs,
    newPodDelayMs: ms(profile.newPodScaleUpDelay) ?? usual.newPodDelayMs,
    provisionMs: ms(profile.maxNodeProvisionTime) || usual.provisionMs,
    utilizationThreshold: threshold >= 0 && threshold <= 1 ? threshold : usual.utilizationThreshold,
    unneededMs: ms(profile.scaleDownUnneededTime) ?? usual.unneededMs,
    delayAfterAddMs: ms(profile.scaleDownDelayAfterAdd) ?? usual.delayAfterAddMs,
  };
}

/** A container, or an init container. */
type Process = Pick<Container, 'name' | 'instanceView'>;

function hasEnded({ restartPolicy }: ContainerGroup, { instanceView }: Process): boolean {
  const { state, exitCode } = instanceView?.currentState ?? {};
  return is(state, 'terminated') && (exitCode === 0 || is(restartPolicy, 'never'));
}

/** The exit code of a container that has failed and is not running again yet. */
function crashCode({ instanceView }: Process): number | undefined {
  if (is(instanceView?.currentState?.state, 'running')) return undefined;
  if (is(instanceView?.currentState?.state, 'terminated')) return instanceView?.currentState?.exitCode || undefined;
  return instanceView?.restartCount ? instanceView.previousState?.exitCode || undefined : undefined;
}

function lastEvent(group: ContainerGroup): string | undefined {
  const events = [group, ...(group.initContainers ?? []), ...group.containers]
    .flatMap(({ instanceView }) => instanceView?.events ?? [])
    .sort((a, b) => (timeMs(a.lastTimestamp) ?? 0) - (timeMs(b.lastTimestamp) ?? 0));
  const event = events.findLast(({ type }) => is(type, 'warning')) ?? events.at(-1);
  return (event?.message ?? group.containers[0]?.instanceView?.currentState?.detailStatus)?.slice(0, 300) || undefined;
}

function faultAmong(others: readonly Process[]): string | undefined {
  const failed = others.find((one) => crashCode(one) !== undefined);
  return failed && `${failed.name} ended with exit code ${crashCode(failed)}`;
}

const isSidecar = ({ name }: Container): boolean => isSidecarName(name);

/** Its workers decide, for a sidecar runs whether they do or not. */
function reduceRun(group: ContainerGroup): GroupRun | undefined {
  const { containers, initContainers = [], instanceView } = group;
  if (!instanceView && !containers.some((container) => container.instanceView)) return undefined;
  const [workers, sidecars] = [containers.filter((one) => !isSidecar(one)), containers.filter(isSidecar)];
  const current = workers.flatMap((container) => container.instanceView?.currentState ?? []);
  const begun = current.filter(({ state }) => !is(state, 'waiting'));
  const starts = begun.flatMap(({ startTime }) => timeMs(startTime) ?? []);
  const startedMs = starts.length > 0 ? Math.min(...starts) : undefined;
  const exitCode = workers.map(crashCode).find((code) => code !== undefined);
  const fault = exitCode === undefined ? faultAmong(initContainers) : `exit code ${exitCode}`;
  const detail = fault ?? lastEvent(group);

  if (['succeeded', 'stopped'].some((state) => is(instanceView?.state, state)))
    return { state: 'finished', startedMs, detail };
  if (workers.length > 0 && workers.every((one) => hasEnded(group, one))) {
    const billed = sidecars.some((one) => !hasEnded(group, one));
    return { state: 'finished', startedMs, detail, ...(billed && { billed }) };
  }
  // One worker that runs may hold a message, whatever its neighbours do.
  const running = [...containers, ...initContainers].some((one) => one.instanceView?.currentState)
    ? current
    : [instanceView];
  if (running.some((view) => is(view?.state, 'running'))) {
    const sidecarFault = faultAmong(sidecars);
    const depleted = !is(group.restartPolicy, 'never') && workers.some((one) => hasEnded(group, one));
    return { state: 'running', startedMs, ...(sidecarFault && { sidecarFault }), ...(depleted && { depleted }) };
  }
  if (is(instanceView?.state, 'failed')) return { state: 'finished', startedMs, detail };
  return { state: fault === undefined ? 'starting' : 'crashing', startedMs, detail };
}

/** A worker that runs once is gone when it has ended, while its group may go on. */
function withEndings({ containers }: ContainerGroup, run: GroupRun | undefined): GroupRun | undefined {
  const states = containers.flatMap((one) => (isSidecar(one) ? [] : (one.instanceView?.currentState ?? [])));
  const ended = states.filter(({ state }) => is(state, 'terminated'));
  const succeeded = ended.filter(({ exitCode }) => exitCode === 0).length;
  return run && { ...run, ended: { succeeded, failed: ended.length - succeeded } };
}

function provisioningOf({ provisioningState }: ContainerGroup): Group['provisioning'] {
  return (['succeeded', 'failed', 'deleting'] as const).find((state) => is(provisioningState, state)) ?? 'pending';
}

export function reduceGroup(seen: ContainerGroup): Group {
  // Someone else's group that was made from a profile may list no containers, and must not spoil the whole list.
  const group = seen.containers ? seen : { ...seen, containers: [] };
  // Tag names are not case-sensitive, and a policy or the portal may have rewritten them.
  const tags = new Map(Object.entries(group.tags ?? {}).map(([name, value]) => [name.toLowerCase(), value]));
  const total = (resource: 'cpu' | 'memoryInGB'): number =>
    Math.round(group.containers.reduce((sum, one) => sum + (one.resources?.requests?.[resource] ?? 0), 0) * 100) / 100;
  const once = is(group.restartPolicy, 'never');
  return {
    name: group.name ?? '',
    owner: tags.get(GROUP_TAGS.owner),
    workload: tags.get(GROUP_TAGS.workload),
    templateHash: tags.get(GROUP_TAGS.templateHash),
    createdMs: timeMs(tags.get(GROUP_TAGS.created)),
    image: group.containers[0]?.image ?? '',
    workers: group.containers.filter((one) => !isSidecar(one)).length,
    cpu: total('cpu'),
    memoryGB: total('memoryInGB'),
    provisioning: provisioningOf(group),
    ...(once && { once }),
    run: once ? withEndings(group, reduceRun(group)) : reduceRun(group),
  };
}

import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { isBuilt } from './scripts/built.mjs';

const ROOT = import.meta.dirname;

const LONGEST = 'test/lab/faults/simulation.test.ts';
/** These start a sandbox, a browser or a control plane, or change a process's priority, or what it trusts or signs in as. */
const OWN_PROCESS = [
  LONGEST,
  'test/{control-plane,e2e,web}/**/*.test.ts',
  'test/cli/adopt/{assumptions,commands,rbac}.test.ts',
  'test/cli/assess/assess.test.ts',
  'test/cli/report.test.ts',
  'test/infra/roles.test.ts',
  'test/lab/sandbox/{arm,service-bus,service-bus-load}.test.ts',
  'test/shared/adapters/state/stores.test.ts',
  'test/shared/app/{start,stored-config,telemetry}.test.ts',
];

/** The rest run beside it, instead of leaving it to end the run alone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!moduleId.endsWith(LONGEST));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

/** Has Node load the product from dist/, which is faster than the modules that Vitest wraps. */
const fromBuild = {
  name: 'from-build',
  enforce: 'pre',
  resolveId(source, importer) {
    if (!importer || !source.startsWith('.')) return undefined;
    const path = relative(ROOT, resolve(dirname(importer), source));
    const built = join(ROOT, 'dist', path);
    return /^(cli|examples|lab|shared|worker)[\\/].*\.js$/.test(path) && existsSync(built) ? built : undefined;
  },
};

// Every process that a test starts would parse the machine's extra authorities, which only the install tests need.
const onLoopback = (name, settings) => ({
  extends: true,
  test: { name, env: { NODE_EXTRA_CA_CERTS: '' }, ...settings },
});

export default defineConfig({
  // A build that is older than a source is not used, nor is any while Vitest watches.
  plugins: process.argv.includes('run') && isBuilt(ROOT) ? [fromBuild] : [],
  test: {
    projects: process.env.SPILLWAY_TESTS
      ? [{ extends: true, test: { name: 'chosen', include: [process.env.SPILLWAY_TESTS] } }]
      : [
          // Loading the planner and compiling it to full speed takes longer than most of these files, so they share that.
          onLoopback('in-process', { include: ['test/**/*.test.ts'], exclude: OWN_PROCESS, isolate: false }),
          onLoopback('own-process', { include: OWN_PROCESS }),
        ],
    setupFiles: ['test/restore.ts'],
    server: { deps: { external: [/\/dist\/(cli|examples|lab|shared|worker)\//] } },
    sequence: { sequencer: LongestFirst },
    // The slowest suites mostly wait for the sandbox's clock, so three fit on two cores, and the longest uses what they leave.
    maxWorkers: 4,
    // Simulations make many short-lived objects, which a larger young generation collects less often.
    execArgv: ['--max-semi-space-size=64'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    env: {
      // With these two set, no credential falls back to the machine's metadata address.
      IDENTITY_ENDPOINT: 'http://127.0.0.1:9/unset',
      IDENTITY_HEADER: 'unset',
      DOTNET_CLI_TELEMETRY_OPTOUT: '1',
    },
  },
});

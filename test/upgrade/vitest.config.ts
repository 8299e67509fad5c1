import { defineConfig } from 'vitest/config';

/** Each released commit, with the test files that it has the features for. */
const releases = { a7fbf95: ['upgrade'], '6a873b2': ['upgrade', 'workspaces'] };

export default defineConfig({
  test: {
    // The files of a release share its build.
    fileParallelism: false,
    projects: Object.entries(releases).map(([release, files]) => ({
      test: {
        name: release,
        provide: { release },
        include: files.map((name) => `test/upgrade/${name}.test.ts`),
        testTimeout: 120_000,
        // The first run installs and builds the release, and may have to compile SQLite for it.
        hookTimeout: 900_000,
      },
    })),
  },
});

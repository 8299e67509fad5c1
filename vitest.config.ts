import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/readable-copy.ts',
    exclude: ['test/real/**', 'test/real-agents/**', 'test/install/**', 'test/upgrade/**', '**/*.slow.test.ts'],
    // Tests wait on events, so these only bound a hang. They leave room for a loaded machine.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
    // Most of a test's time is spent in the processes that it starts.
    maxWorkers: '100%',
  },
});

import { defineConfig } from 'vitest/config';

// vitest lends the benchmarks the tests' harness and clean-up. They assert that results are right, never that they are fast.
export default defineConfig({
  test: {
    include: ['test/bench/*.bench.ts'],
    fileParallelism: false,
    disableConsoleIntercept: true,
    reporters: ['dot'],
    testTimeout: 900_000,
    // Cleaning up can mean deleting half a million files.
    hookTimeout: 900_000,
    expect: { poll: { timeout: 120_000, interval: 25 } },
  },
});

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/real-agents/*.test.ts'],
    // An agent takes up to 25 s to start, and each run starts one.
    testTimeout: 400_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 120_000, interval: 100 } },
    fileParallelism: false,
  },
});

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/real/*.test.ts'],
    // Inference runs on the CPU, and the first run downloads and converts the model.
    testTimeout: 600_000,
    hookTimeout: 1_800_000,
  },
});

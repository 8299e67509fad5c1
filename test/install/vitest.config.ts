import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/install/*.test.ts'],
    // The first `npm start` installs everything, and may have to compile SQLite.
    testTimeout: 1_200_000,
  },
});

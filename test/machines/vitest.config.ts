import { defineConfig } from 'vitest/config';
import usual from '../../vitest.config.ts';

// A real engine runs the slow files too.
export default defineConfig({ test: { ...usual.test, exclude: [] } });

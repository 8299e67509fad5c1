import type { Paths } from '../../protocol/paths.ts';
import type { Config } from './schema.ts';

/** Reads config.toml afresh. Throws a `UsageError` that names the file and the line or key. */
export declare function loadConfig(paths: Paths): Config;

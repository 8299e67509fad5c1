import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import type { Mount } from '../sandbox/mounts.ts';
import { enclosingRepository } from '../sandbox/repositories.ts';

/**
 * git takes a hidden file for an emptied or deleted one, and a plain `git diff` would print all that it held. With these
 * variables git takes it for binary instead. Their file is written in `directory`.
 */
export function withoutDiffsOf(hidden: Mount[], directory: string, env: Environment): Environment {
  const lines = hidden.flatMap(({ from }) => {
    const { tree } = enclosingRepository(from);
    if (tree === undefined) return [];
    const pattern = `/${relative(tree, from).replace(/[\\*?[]/g, '\\$&')}`;
    return [pattern, `${pattern}/**`].map((each) => `${JSON.stringify(each)} -diff\n`);
  });
  if (lines.length === 0) return {};
  const file = join(directory, 'gitattributes');
  writeFileSync(file, lines.join(''));
  // Codex may drop GIT_CONFIG_KEY_0 for its name. git wants the quotes here even around a plain word.
  const setting = `'core.attributesFile=${file.replaceAll("'", "'\\''")}'`;
  return { GIT_CONFIG_PARAMETERS: [env.GIT_CONFIG_PARAMETERS, setting].filter(Boolean).join(' ') };
}

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { followLinks } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { sandboxLayout } from '../sandbox/layout.ts';
import { copyMount } from '../sandbox/locate.ts';
import { follow, inPlace, type Mount, mountOver } from '../sandbox/mounts.ts';
import { secretSources } from './secret-sources.ts';

/**
 * The mounts that keep secrets from a program whose output agt does not see. Secret files look empty. git needs its
 * config, so one with a credential is covered by a redacted copy, which is put into `directory`, where no
 * sandbox can write.
 */
export async function mountsOverSecrets(core: Core, scope: Scope, directory: string): Promise<Mount[]> {
  await scope.redact.refresh();
  const { files, configs } = await secretSources.files(scope);
  const layout = sandboxLayout(core, scope);
  const copy = copyMount(scope.conversation);
  /** Where the sandbox shows a file, if it does. A copy covers its original. */
  const shown = (path: string): string[] => {
    const isCopied = copy && isWithin(copy.from, path);
    if (copy && !isCopied && isWithin(copy.at, path)) return [];
    // A loop of links leads to no file.
    const at = attempt(() => (isCopied ? follow([copy], copy.at + path.slice(copy.from.length)) : followLinks(path)));
    return at && mountOver(layout, at).access !== 'hidden' ? [at] : [];
  };

  mkdirSync(directory, { recursive: true });
  const covers = configs.flatMap((config, index) =>
    shown(config).map((at): Mount => {
      const from = join(directory, `git-config-${index}`);
      writeFileSync(from, scope.redact(readFileSync(config, 'utf8')));
      return { at, from, access: 'read' };
    }),
  );
  return [...files.flatMap(shown).map((at) => inPlace(at, 'hidden')), ...covers];
}

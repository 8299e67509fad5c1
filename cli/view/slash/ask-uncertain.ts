import type { AskAbout } from '../../client/uncertain.ts';
import { plural } from '../../print/format.ts';
import { pick } from '../picker.ts';
import type { View } from '../view.ts';

/** The first choice is the harmless one. */
export const askInView =
  (view: View): AskAbout =>
  ({ reason, command, paths }) => {
    const isSeveral = paths.length > 1;
    const what = isSeveral ? plural(paths.length, 'file') : paths[0];
    const items = [
      { label: 'Keep', detail: `Uncertain, as ${reason}`, value: 'keep' as const },
      { label: 'Take back', detail: paths.join(', '), value: 'take' as const },
      ...(isSeveral ? [{ label: 'Choose file by file', value: 'each' as const }] : []),
    ];
    return pick(view, { title: `Take back ${what} too?${command ? ` Running at the time: ${command}` : ''}`, items });
  };

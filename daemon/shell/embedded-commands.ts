import { isRunner } from './runners.ts';
import { wordsOf } from './words.ts';
import { isInterpreter } from './wrappers.ts';

const startsPrograms = /subprocess|os\.(system|popen|exec)|child_process|execa|\b(exec|spawn|system)\w*\(|\$`/;
const literal = /"([^"\n]{0,500})"|'([^'\n]{0,500})'|`([^`\n]{0,500})`/g;
/** One string, or several as in `["npm", "test"]` and `("npm", ["test"])`. */
const literals = new RegExp(`(?:${literal.source})(?:\\s*,\\s*\\[?\\s*(?:${literal.source})){0,20}`, 'g');

/** The commands that could run a project's code among the strings of a script in Python, JavaScript or the like. */
export function embeddedCommands(source: string): string[][] {
  if (!startsPrograms.test(source)) return [];
  // Python starts itself by this name.
  return (source.replaceAll('sys.executable', '"python3"').match(literals) ?? []).flatMap((group) => {
    const strings = [...group.matchAll(literal)].map(
      ([, double, single, template]) => double ?? single ?? template ?? '',
    );
    const words = strings.length > 1 ? strings : wordsOf(strings[0] ?? '');
    const [first = ''] = words;
    const takesScript = words.length > 1 && first !== '.' && (isInterpreter(first) || first === 'git');
    return isRunner(first) || takesScript || /^(\.\/)?[\w./-]+\.sh$|^\.\/[\w-]+w$/.test(first) ? [words] : [];
  });
}

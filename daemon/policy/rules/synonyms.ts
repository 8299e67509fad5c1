const force = { '--force': 'f' };
const upperRecursive = { '--recursive': 'R' };

/** Other spellings of the options that people forbid, and the letter that each stands for. */
const synonyms: Record<string, Record<string, string>> = {
  rm: { ...force, '--recursive': 'r', R: 'r', '--dir': 'd' },
  cp: { ...force, '--recursive': 'r', R: 'r' },
  mv: force,
  ln: { ...force, '--symbolic': 's' },
  chmod: upperRecursive,
  chown: upperRecursive,
  chgrp: upperRecursive,
  git: { ...force, '--delete': 'd' },
  docker: { ...force, '--all': 'a' },
  npm: { ...force, '--global': 'g' },
};

/** An option in one spelling: for `rm`, `-Rf` is `-rf`, and `--recursive` and `--rec` are `-r`. */
export function inShortForm(program: string, option: string): string {
  const known = Object.hasOwn(synonyms, program) ? synonyms[program] : undefined;
  if (!known || !/^--?[^-]/.test(option)) return option;
  if (!option.startsWith('--')) return [...option].map((letter) => known[letter] ?? letter).join('');
  const long = Object.keys(known).find((name) => name.startsWith(option));
  return long ? `-${known[long]}` : option;
}

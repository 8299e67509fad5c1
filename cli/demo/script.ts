export const TASK = 'fix the failing test';
export const CHECK = 'node cart.test.mjs';

export const project = {
  'cart.mjs': `export function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}
`,
  'cart.test.mjs': `import { total } from './cart.mjs';

const cases = [
  ['an empty cart', [], 0],
  ['one pen', [{ price: 2, quantity: 1 }], 2],
  ['three pens', [{ price: 2, quantity: 3 }], 6],
];

for (const [name, items, expected] of cases) {
  const actual = total(items);
  const [pass, fail] = process.stdout.hasColors?.() ? ['\\x1b[32m✓\\x1b[0m', '\\x1b[31m✗\\x1b[0m'] : ['✓', '✗'];
  console.log(actual === expected ? \`\${pass} \${name}\` : \`\${fail} \${name}: expected \${expected}, got \${actual}\`);
  if (actual !== expected) process.exitCode = 1;
}
`,
};

export interface Step {
  text: string;
  call?: [name: string, input: object];
}

const test: Step['call'] = ['bash', { command: CHECK }];
const edit = (replacement: string): Step['call'] => [
  'edit_file',
  { path: 'cart.mjs', old: 'sum + item.price', new: replacement },
];

/** What each scripted model says at each step, whatever it is told. */
export const scripts: Record<string, Step[]> = {
  careful: [
    { text: "I'll run the tests to see what fails.", call: test },
    {
      text: 'Three pens cost as much as one, so the quantity is lost somewhere.',
      call: ['bash', { command: 'cat cart.mjs' }],
    },
    {
      text: '`total` adds each price once. It should multiply by the quantity.',
      call: edit('sum + item.price * item.quantity'),
    },
    { text: '', call: test },
    { text: 'Fixed. `total` in **cart.mjs** ignored `quantity`; all three tests pass now.' },
  ],
  hasty: [
    { text: 'It must be the quantity.', call: edit('sum + item.price + item.quantity') },
    { text: 'That should do it.' },
  ],
};

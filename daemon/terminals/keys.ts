/** The keystrokes that `input` stands for: a newline is Enter, `\u####` that character, and other backslashes stay. */
export function decodeKeys(input: string): string {
  return input.replace(/\\u([0-9a-fA-F]{4})|\r?\n/g, (_, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : '\r',
  );
}

export const CTRL_C = '\x03';

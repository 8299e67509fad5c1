import type { Environment } from '../../protocol/paths.ts';

/** A function that replaces `keys`, and the secret-looking values of `env`, with a placeholder. */
export declare function redactor(keys: string[], env: Environment): (text: string) => string;

/** Whether a variable is likely to hold a secret, and so must not be stored. */
export declare function looksSecret(name: string, value: string): boolean;

/** Whether text holds the placeholder, and so must not be written to a file. */
export declare function hasPlaceholder(text: string): boolean;

/** Between prose, at about 4, and code or logs, at about 3. No one tokeniser is right for every model. */
const BYTES_PER_TOKEN = 3.5;

export const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

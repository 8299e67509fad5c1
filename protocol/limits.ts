/** About a million tokens, which is the largest window that models have. */
export const MAX_PROMPT_BYTES = 4 * 1024 * 1024;

/** Of one message or result. */
export const MAX_ATTACHMENTS = 20;
/** Of a file to attach, before it is scaled. It is more than any camera's JPEG. */
export const MAX_FILE_BYTES = 50 * 1024 * 1024;
/** Of the files that one call gives as `data`. In base64 they must fit in a message on the socket. */
export const MAX_INLINE_BYTES = 10 * 1024 * 1024;
/** Anthropic's limit on the pages and images of one request. */
export const MAX_PDF_PAGES = 100;

/** Characters of a tool's result. */
export const MAX_RESULT = 16_000;
/** What that leaves for a terminal's output, beside the notes and the status line. */
export const MAX_OUTPUT = MAX_RESULT - 800;

/** For how long checkpoints, and whatever undo, pick, rewind and rm remove, are kept. */
export const KEPT_DAYS = 30;

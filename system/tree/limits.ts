// What a checkpoint or a container's copy holds.

/** Past this, every run would wait seconds for its snapshots. */
export const MAX_FILES = 200_000;
/** A larger file is data, and would be stored again at each change. Code hosts draw the line about here. */
export const MAX_FILE_BYTES = 50 * 1024 * 1024;
/** What one snapshot may add. A folder of photos or videos is not worth a second copy. */
export const MAX_NEW_BYTES = 2 * 1024 ** 3;

/** Some file systems fold case, and HFS+ also skips the invisible characters that these bytes spell. */
export const isGitDirectory = (part: string): boolean =>
  part.replace(/\xe2[\x80\x81][\x8c-\xaf]|\xef\xbb\xbf/g, '').toLowerCase() === '.git';

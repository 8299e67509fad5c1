/** `AGT_PLATFORM=darwin` makes agt act as on a Mac, in all that Linux can try. */
export const isLinux = (process.env.AGT_PLATFORM ?? process.platform) === 'linux';

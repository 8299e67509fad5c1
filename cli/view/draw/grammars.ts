import { common, createLowlight } from 'lowlight';

// A file of its own, so that the bundle leaves out the 150 grammars that are not common.
export const lowlight = createLowlight(common);

/** Everything below a directory of one of these names is taken for a secret. */
const directories =
  /(^|\/)(\.ssh|\.gnupg|\.aws|\.azure|\.kube|\.password-store|\.secrets|\.config\/(gh|gcloud)|Library\/(Keychains|Cookies))(\/|$)/i;

const inDirectories = /\.docker\/config\.json$|(^|\/)secrets\/[^/]*\.txt$/i;

const names = [
  /^\.env([._-].*|rc)?$|\.env$|^\.(dev\.vars|flaskenv)$/,
  /^(dot)?env[._-](bak|bkp?|backup|old|orig(inal)?|saved?|copy|prev|local|prod(uction)?|staging|txt|\d{6})\d*$/,
  /^(\.|_)netrc$|^\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|my\.cnf|s3cfg|dockercfg|terraformrc)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)[^.]*$/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|kubeconfig|tfvars|tfvars\.json|tfstate|tfstate\.backup)$/,
  /^\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt|xml|properties))?$/,
  /(^service[-_]?account|^client_secret|firebase-adminsdk).*\.json$/,
  /^(kubeconfig|local\.settings\.json|key(store)?\.properties)$/,
  /^\.\w+_history$/,
];
const secretName = new RegExp(names.map(({ source }) => source).join('|'), 'is');

/** The same patterns without their anchors, which a backup's name matches too. */
const hint = new RegExp(
  [secretName, directories, inDirectories].map(({ source }) => source.replace(/(?<!\[)\^|\$/g, '')).join('|'),
  'is',
);

/** As `isSecretFile`, for thousands of paths: one search rules out nearly all of them. */
export const secretFilesAmong = (paths: string[]): string[] =>
  paths.filter((path) => hint.test(path) && isSecretFile(path));

/** Files that show the form of a secret one, and are meant to be read. */
const template = /[._-](example|sample|template|dist|defaults)(\.|$)/i;

/** Installed packages are public, though many ship certificates, test keys and an `.npmrc`. */
const inPackage = /\/(node_modules|site-packages)\/[^.][^/]*\/.*(\.(pem|key|p12|pfx)|\.npmrc)$/;

/** What editors, merge tools and people add to the name of a copy, each with what is left without it. */
const copyMarks: [RegExp, string][] = [
  [/(\.~\d+)?~$/, ''],
  [/^#(.+)#$|^\.#(.+)$/, '$1$2'],
  [/(.)\.(sw[a-p]|un|gz|bz2|xz|zst|rej|rpm(save|new)|dpkg-old)$/, '$1'],
  [/(.)[ ._-]+(bak|bkp?|backup|old|orig(inal)?|saved?|copy|prev|te?mp|new)\d*(?=\.\w+$|$)/i, '$1'],
  [/(.)([ ._-]\d[\dTZ:]*| ?\(\d+\))(?=\.[a-z]+$|$)/, '$1'],
];
/** More than anyone piles up, as in `secrets copy 2.json.bak~`. */
const MAX_MARKS = 8;

/** A name, and the names that it may be a copy of. */
function originalsOf(name: string, depth = 0): string[] {
  const [mark, rest = ''] = copyMarks.find(([mark]) => mark.test(name)) ?? [];
  if (!mark || depth === MAX_MARKS) return [name];
  const original = name.replace(mark, rest);
  // vim hides its swap and undo files behind a dot.
  const unhidden = /^\..*\.(sw[a-p]|un)$/.test(name) ? [original.slice(1)] : [];
  return [name, ...unhidden, ...originalsOf(original, depth + 1)];
}

/** Whether a path's name says that the file holds credentials, or is a backup of one that does. */
export function isSecretFile(path: string): boolean {
  const parts = path.split('/').map((part) => originalsOf(part));
  const names = parts.pop() ?? [];
  const parents = [0, -1].map((at) => parts.map((originals) => `${originals.at(at)}/`).join(''));
  return parents.some((parent) => names.some((name) => isSecretPath(parent + name)));
}

function isSecretPath(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  return (
    (secretName.test(name) && !template.test(name) && !inPackage.test(path)) ||
    directories.test(path) ||
    inDirectories.test(path)
  );
}

/** Everything below a directory of one of these names is taken for a secret. */
const directories =
  /(^|\/)(\.ssh|\.gnupg|\.aws|\.azure|\.kube|\.password-store|\.secrets|\.config\/(gh|gcloud))(\/|$)/i;

const names = [
  /^\.env([._-].*|rc)?$|\.env$|^\.dev\.vars$/,
  /^(\.|_)netrc$|^\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|my\.cnf|s3cfg|dockercfg)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)[^.]*$/,
  /\.(pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup)$/,
  /^\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt|xml|properties))?$/,
  /^(service[-_]?account|client_secret).*\.json$/,
  /^\.\w+_history$/,
];
const secretName = new RegExp(names.map(({ source }) => source).join('|'), 'is');

/** Files that show the form of a secret one, and are meant to be read. */
const template = /[._-](example|sample|template|dist|defaults)(\.|$)/i;

/** Installed packages are public, though many ship certificates, test keys and an `.npmrc`. */
const inPackage = /\/(node_modules|site-packages)\/[^.][^/]*\/.*(\.(pem|key|p12|pfx)|\.npmrc)$/;

/** Whether a path's name says that the file holds credentials. */
export function isSecretFile(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  return (
    (secretName.test(name) && !template.test(name) && !inPackage.test(path)) ||
    directories.test(path) ||
    path.endsWith('.docker/config.json')
  );
}

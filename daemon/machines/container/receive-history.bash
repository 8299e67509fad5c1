# Makes the container's repository from a pack. The commits at the edge of its history are on stdin.
set -eo pipefail
pack=$1 format=$2 branch=$3 commit=$4 name=$5 email=$6 ignores=$7 absent=$8
git init -q --object-format="$format"
git config user.name "$name"
git config user.email "$email"
# Nested repositories need the identity too.
{ git config --global user.name "$name" && git config --global user.email "$email"; } 2>/dev/null || true
mkdir -p .git/info
printf '%s\n' "$ignores" >.git/info/exclude
while read -r edge; do echo "$edge" >>.git/shallow; done
git index-pack --stdin <"$pack" >/dev/null
: >"$pack"
[[ ! $branch ]] || git symbolic-ref HEAD "$branch"
[[ $commit ]] || exit 0
git update-ref --no-deref "${branch:-HEAD}" "$commit"
git read-tree HEAD
# No commit may record a file as deleted because it was not sent, or as changed because there is no git-lfs here.
{
  [[ ! -e $absent ]] || cat "$absent"
  git ls-files -z -- ':(attr:filter=lfs)'
} | git update-index -z --skip-worktree --stdin

# Makes the container's repository from a pack. The commits at the edge of its history are on stdin.
set -e
pack=$1 format=$2 branch=$3 commit=$4
git init -q --object-format="$format"
git config user.name "$5"
git config user.email "$6"
mkdir -p .git/info
printf '%s\n' "$7" >.git/info/exclude
while read -r edge; do echo "$edge" >>.git/shallow; done
git index-pack --stdin <"$pack" >/dev/null
: >"$pack"
[[ ! $branch ]] || git symbolic-ref HEAD "$branch"
[[ $commit ]] || exit 0
git update-ref --no-deref "${branch:-HEAD}" "$commit"
git read-tree HEAD

# Prints the container's branches and HEAD, and writes to $1 a pack without the commits that stdin excludes.
set -eo pipefail
head=$(git rev-parse --verify HEAD)
git for-each-ref --format='%(objectname) %(refname)' refs/heads
echo "$head HEAD $(git symbolic-ref -q HEAD)"
git rev-list --objects --ignore-missing HEAD --branches --stdin | git pack-objects -q --stdout >"$1"

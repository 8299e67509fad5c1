# Prints the state of the container's repository, and writes to $1 a pack without the commits that stdin excludes.
# $2 is how many entries of HEAD's reflog are wanted.
set -eo pipefail
[[ -e .git ]] || exit 0
head=$(git rev-parse --quiet --verify HEAD) || (($? == 1))
stash=$(git stash list --format=%H)
merging=$(git rev-parse --quiet --verify MERGE_HEAD) || (($? == 1))
moves=$([[ ! $head ]] || git log --walk-reflogs --max-count="$2" --no-show-signature --date=unix --format='%H %gd %gs')

# How the index differs from HEAD, as `git update-index --index-info` reads it.
staged() {
  git -c core.quotePath diff-index --cached --ita-invisible-in-index --no-renames "$head" -- | while IFS=$'\t' read -r change path; do
    read -r _ mode _ id _ <<<"$change"
    printf '%s %s 0\t%s\n' "$mode" "$id" "$path"
  done
  git -c core.quotePath ls-files --unmerged
  git diff-files -z --name-only --no-renames --diff-filter=A | while IFS= read -rd '' path; do
    [[ $path == *$'\n'* ]] || printf 'intended\t%s\n' "$path"
  done
}
index=$([[ ! $head ]] || staged)

{
  { cat; while read -r id _; do [[ ! $id ]] || echo "$id"; done <<<"$moves"; } |
    git rev-list --objects --ignore-missing $head $stash $merging --branches --stdin
  while read -r mode id _; do [[ $mode != 1[02]* ]] || echo "$id"; done <<<"$index"
} | git pack-objects -q --stdout >"$1"

echo "$index"
git for-each-ref --format='branch %(objectname) %(refname)' refs/heads
for id in $stash; do echo "stash $id"; done
while read -r move; do echo "move $move"; done <<<"$moves"
for name in MERGE_HEAD FETCH_HEAD; do
  [[ ! -f .git/$name ]] || while read -r id _; do echo "$name $id"; done <".git/$name"
done
for name in rebase-merge rebase-apply sequencer; do [[ ! -e .git/$name ]] || echo "unfinished $name"; done
[[ ! $head ]] || echo "head $head $(git symbolic-ref -q HEAD)"

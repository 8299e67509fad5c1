# Sets the index entries on stdin, and stores the commits in $@ as stashes. What the repository lacks is left out.
set -eo pipefail
any_id=$(git hash-object /dev/null)
while IFS=$'\t' read -rd '' version path; do
  if [[ $version == deleted ]]; then
    printf '0 %s\t%s\0' "$any_id" "$path"
  elif git cat-file -e "${version#* }"; then
    printf '%s\t%s\0' "$version" "$path"
  fi
done | git update-index -z --index-info
for commit; do
  if git cat-file -e "$commit"; then git stash store --quiet "$commit"; fi
done

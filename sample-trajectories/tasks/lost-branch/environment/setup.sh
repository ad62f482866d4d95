#!/bin/bash
# Builds the repository with fixed dates, so that its commit ids never vary.
set -eu
at() { export GIT_AUTHOR_DATE="2025-03-03T$1:00+0000" GIT_COMMITTER_DATE="2025-03-03T$1:00+0000"; }
commit() { git add -A && git commit -q "$@"; }

GIT_DEFAULT_HASH=sha1 git init -q /app/client
cd /app/client
git symbolic-ref HEAD refs/heads/main
git config user.name "Client maintainers"
git config user.email "maintainers@example.com"

at 09:00
printf '%s\n' '# client' 'Fetches reports from the warehouse.' >README.md
printf '%s\n' '. ./client.conf' 'request "$1"' >fetch.sh
echo 'TIMEOUT=10' >client.conf
commit -m "Add the report client"

at 10:00
git checkout -q -b retry
printf '%s\n' '. ./client.conf' '. ./retry.sh' 'retry request "$1"' >fetch.sh
echo 'retry() { for n in 1 2 3; do "$@" && return; done; return 1; }' >retry.sh
commit -m "Retry failed requests"

at 11:00
echo 'retry() { for n in 1 2 3; do "$@" && return; sleep $((n * 60)); done; return 1; }' >retry.sh
commit -m "Back off between attempts"

at 11:20
sed -i 's/n \* 60/n * 2/' retry.sh
commit --amend --no-edit

at 13:00
git checkout -q main
echo 'TIMEOUT=30' >client.conf
commit -m "Raise the timeout for large reports"
git branch -q -D retry

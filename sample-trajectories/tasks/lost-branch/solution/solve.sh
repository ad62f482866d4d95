#!/bin/bash
set -eu
cd /app/client
git branch retry "$(git reflog | awk '/commit \(amend\)/ { print $1; exit }')"
git merge --no-edit retry

#!/bin/bash
set -eu
stage=$(mktemp -d)
for log in /app/logs/*; do
    gzip -dcf "$log" |
        sed -E 's/[[:alnum:]._+-]+@[[:alnum:].-]+/[email]/g; s/tok_[[:xdigit:]]+/[token]/g' \
            >"$stage/$(basename "$log" .gz)"
done
/app/bin/seal "$stage"

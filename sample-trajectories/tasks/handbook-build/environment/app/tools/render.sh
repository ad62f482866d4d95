#!/bin/bash
# Renders one chapter as plain text: underlines its heading and fills in @VERSION@.
set -eu
awk -v version="$(cat VERSION)" '
    { gsub(/@VERSION@/, version) }
    /^# / { title = substr($0, 3); print title; gsub(/./, "=", title); print title; next }
    { print }
    END { print "" }
' "$1"

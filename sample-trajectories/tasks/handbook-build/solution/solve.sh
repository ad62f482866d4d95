#!/bin/bash
set -eu
sed -i \
    -e 's|^CHAPTERS := .*|CHAPTERS := $(sort $(basename $(notdir $(wildcard chapters/*.md))))|' \
    -e 's|^build/%.txt: .*|& VERSION\n\t@mkdir -p build|' \
    /app/Makefile

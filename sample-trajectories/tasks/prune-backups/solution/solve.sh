#!/bin/bash
set -eu
cat >/app/prune.sh <<'SCRIPT'
#!/bin/bash
if [[ $# -ne 2 || ! -d $1 || ! $2 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: prune.sh DIR KEEP" >&2
    exit 2
fi
cd "$1" || exit 1
declare -A seen
printf '%s\n' * | LC_ALL=C sort -r | while IFS= read -r file; do
    [[ $file =~ ^(.+)-[0-9]{8}\.sql\.gz$ ]] || continue
    database=${BASH_REMATCH[1]}
    seen[$database]=$((${seen[$database]:-0} + 1))
    if ((${seen[$database]} > $2)); then
        rm -- "$file" && echo "removed $file"
    fi
done
SCRIPT
chmod +x /app/prune.sh

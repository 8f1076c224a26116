#!/bin/sh
# Runs a command COUNT times, and keeps the output of each run that fails.
set -eu

if [ $# -lt 2 ] || ! [ "$1" -gt 0 ] 2>/dev/null; then
  echo "usage: repeat.sh COUNT COMMAND..." >&2
  exit 2
fi
count=$1
shift

logs=$(mktemp -d)
failures=0
run=0
while [ "$run" -lt "$count" ]; do
  run=$((run + 1))
  if "$@" >"$logs/$run.log" 2>&1; then
    rm "$logs/$run.log"
  else
    failures=$((failures + 1))
  fi
done

echo "$failures of $count runs failed"
if [ "$failures" -gt 0 ]; then
  echo "their output is in $logs"
  exit 1
fi
rmdir "$logs"

#!/bin/sh
# Prints the commits after FROM, up to TO (default HEAD), oldest first.
set -eu

if [ $# -lt 1 ] || [ $# -gt 2 ]; then
  echo "usage: commits.sh FROM [TO]" >&2
  exit 2
fi

git log --no-merges --reverse --shortstat --format='%n%h %s%n%w(0,4,4)%b' --end-of-options "$1..${2:-HEAD}" --

#!/usr/bin/env bash
# Verifies one Spin model exhaustively, then checks that Spin finds each of its planted bugs.
# Usage: check.sh barrier|channel|mutex|pipe|queue|queue_mutex|reservation
# Exits with 0 if all is as expected, 1 if not, 2 on misuse, and 77 (skipped) without Spin.
set -euo pipefail

model=${1:-}
if [[ $# -ne 1 || ! $model =~ ^(barrier|channel|mutex|pipe|queue|queue_mutex|reservation)$ ]]; then
  echo "usage: $0 barrier|channel|mutex|pipe|queue|queue_mutex|reservation" >&2
  exit 2
fi
if ! command -v spin >/dev/null; then
  echo "SKIPPED: the $model model was not checked, because spin is not on PATH"
  exit 77
fi

models=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$models/$model.pml" "$work"
script=$(<"${BASH_SOURCE[0]}")
cd "$work"
status=0

# A search depends on nothing but these, so one that passed needn't be repeated.
key=$({ cat "$model.pml" "$(command -v spin)" && gcc --version && echo "$script"; } | sha256sum)
passed=${XDG_CACHE_HOME:-$HOME/.cache}/reside-checks/models/$model-${key%% *}
if [[ -e $passed ]]; then
  echo "ok      $model: unchanged since it passed. Remove $passed to search again."
  touch "$passed"
  exit 0
fi

# Most searches are so small that optimising the verifier would cost more than it saves.
optimise=-O0

# search PAN_OPTIONS NAME=VALUE...: leaves all output in `log`.
search() {
  local pan_options
  read -ra pan_options <<<"$1"
  shift
  {
    spin "${@/#/-D}" -a "$model.pml" &&
      gcc "$optimise" -w -DSAFETY -DNOFAIR -DMEMLIM=1024 -o pan pan.c &&
      ./pan -n -m200000 -w21 "${pan_options[@]}"
  } >log 2>&1
}

fail() {
  echo "FAILED  $model $1"
  sed 's/^/    /' log
  status=1
}

# holds NAME=VALUE...: pan exits with 0 after an error or a truncated search, so its text decides.
holds() {
  if ! search -c1 "$@" || ! grep -q 'errors: 0$' log; then
    fail "$*: not verified"
  elif grep -Eqi 'depth too small|not completed|MEMLIM|out of memory' log; then
    fail "$*: the search was incomplete"
  else
    echo "ok      $model $*: holds in $(awk '/states, stored/ { print $1 }' log) states"
  fi
}

# breaks HOW NAME=VALUE...: HOW is `deadlock`, or the variable whose assertion must fail. A bug may
# break several properties, so the search goes on past the first errors.
breaks() {
  local options='-E -c1000' error="assertion violated.*$1" found="the assertion on '$1' fails"
  if [[ $1 == deadlock ]]; then
    options='-A -c1' error='invalid end state' found=deadlock
  fi
  shift
  if search "$options" "$@" && grep -q "^pan:[0-9]*: $error" log; then
    echo "ok      $model $*: found, $found"
  else
    fail "$*: not found (expected: $found)"
  fi
}

case $model in
  barrier)
    holds NODES=4 MOST_FLAT=4
    holds NODES=4 MOST_FLAT=2 WORD=8
    holds NODES=5 MOST_FLAT=2 WORD=8 PHASES=2
    holds NODES=5 MOST_FLAT=2 WORD=8 GROUP_SIZE=3
    breaks deadlock BUG=1
    breaks deadlock BUG=2
    breaks deadlock BUG=3
    breaks arrived BUG=4
    breaks arrived BUG=5
    ;;
  queue)
    holds TICKETS=5 LAUNCHES=3
    holds LAUNCHES=3 LAUNCH_FIRST=1
    holds PIN=7
    breaks deadlock BUG=1
    breaks deadlock BUG=2 LAUNCHES=2 LAUNCH_FIRST=1
    breaks deadlock BUG=3
    breaks deadlock BUG=4 PIN=3 TICKETS=2
    breaks deadlock BUG=5
    breaks finished BUG=6 GRID=1 LAUNCHES=2
    breaks earlier BUG=7 GRID=1 TICKETS=2
    breaks shares_skip BUG=8 AFTER=4 CANCEL=1
    breaks shares_skip BUG=9 GRID=2 TICKETS=2 CANCEL=1
    breaks shares_skip BUG=10 AFTER=4 CANCEL=1
    breaks deadlock BUG=11 AFTER=8 TICKETS=4
    optimise=-O1
    holds GRID=7 LAUNCHES=3
    holds GRID=7 LAUNCHES=2 NODES=3
    holds PIN=15 TICKETS=4
    holds PIN=5 GRID=2 LAUNCHES=2
    holds AFTER=15 TICKETS=4
    holds CANCEL=1 GRID=7
    holds CANCEL=1 AFTER=7
    holds CANCEL=1 PIN=3 TICKETS=2
    breaks shares_skip BUG=12 CANCEL=1 AGE=0 GRID=2 TICKETS=4 NODES=3
    holds CANCEL=1 AGE=0 GRID=2 TICKETS=4 NODES=3
    ;;
  mutex)
    holds BUG=0
    breaks holders BUG=1
    breaks stale BUG=2
    breaks head BUG=3
    breaks word BUG=4
    breaks pollers BUG=5
    ;;
  queue_mutex)
    holds THREADS=3 SLOTS=2
    holds THREADS=6 SLOTS=1 ROTATE=1
    holds THREADS=6 SLOTS=2 ROTATE=1
    holds THREADS=10 SLOTS=4 ROTATE=1
    breaks holders BUG=1
    breaks first_come BUG=2
    breaks named BUG=3 THREADS=6 ROTATE=1
    breaks deadlock BUG=4
    ;;
  pipe)
    holds CAPACITY=1
    holds CAPACITY=2
    holds CAPACITY=2 CLOSE_EARLY=1
    breaks value BUG=1
    breaks value BUG=2
    breaks received BUG=3 CLOSE_EARLY=1
    breaks received BUG=4
    breaks value BUG=5
    ;;
  reservation)
    holds CAPACITY=1
    holds CAPACITY=2
    breaks stamp BUG=1
    breaks stamp BUG=2
    breaks returned BUG=3
    ;;
  channel)
    holds NODES=4
    holds NODES=3 ONE_WAY=1
    breaks data BUG=1
    breaks data BUG=2
    breaks deadlock BUG=3
    breaks deadlock BUG=4
    breaks deadlock BUG=5
    ;;
esac
((status == 0)) || exit 1
{ mkdir -p "${passed%/*}" && touch "$passed"; } || echo "That passed, but can't be remembered."

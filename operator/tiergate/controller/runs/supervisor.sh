# The first process of a harness's or a language's container. It needs a POSIX shell with cat, chmod, cp,
# mkdir, rm and a sleep that takes fractions. $1 is written by the runner alone; $2 is this container's.
#
#   $1/task/    offered by the runner: files/, script, and a ticket that the program never sees
#   $2/taken    the task is copied; the runner then removes it, which starts the program
#   $1/stop     the program's time is up
#   $2/done     the ticket and the exit code, once nothing of the program is left running
#   $2/started  this shell has started anew, so a task that was running is lost
in=$1 out=$2 keep=$3

# Only the first process of a namespace can end all others, and cannot be ended by them.
[ $$ = 1 ] || { echo "The container needs a process namespace of its own." >&2; exit 1; }
trap '' INT
umask 022

# Removes all that a program may have written, except the names given.
wipe() {
  for entry in "$out"/* "$out"/.[!.]* "$out"/..?* /tmp/* /tmp/.[!.]* /tmp/..?* \
    /dev/shm/* /dev/shm/.[!.]* /dev/shm/..?*; do
    [ -e "$entry" ] || [ -L "$entry" ] || continue
    [ "$entry" = "$out/$1" ] && [ -f "$entry" ] && continue
    [ "$entry" = "$out/$2" ] && continue
    [ -L "$entry" ] || chmod -R u+rwx "$entry"
    rm -rf "$entry" || exit 1
  done
}

wipe
echo yes >"$out/started"
while :; do
  until [ -e "$in/task" ]; do sleep 0.05; done
  wipe
  read -r number ticket <"$in/task/ticket" && script=$(cat "$in/task/script") || exit 1
  cp -R "$in/task/files" /tmp/task && mkdir "$out/results" || exit 1
  echo "$number" >"$out/taken"
  while [ -e "$in/task" ]; do sleep 0.02; done

  (cd /tmp/task && exec sh -c "$script") </dev/null >"$out/output" 2>&1 &
  program=$!
  while kill -0 $program 2>/dev/null && ! [ -e "$in/stop" ]; do sleep 0.05; done
  while kill -9 -1 2>/dev/null; do sleep 0.01; done
  wait $program
  code=$?

  # The volume may be full, and the runner has another uid.
  wipe output "$keep"
  chmod -R a+rX "$out/output" ${keep:+"$out/$keep"}
  echo "$ticket $code" >"$out/done" || exit 1
done

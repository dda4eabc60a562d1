# Runs a command in a new pane: PROGRAM DIRECTORY COMMAND...
program=$1 directory=$2
shift 2

# The multiplexer's PATH may lack the directories that the user's shell adds.
for flags in '-l -i' -i; do
  command -v "$program" >/dev/null && break
  set -m
  found=$("${SHELL:-sh}" $flags -c env </dev/null 2>/dev/null | sed -n 's/^PATH=//p')
  PATH=${found:+$found:}$PATH
  # The interactive shell became the foreground process group. Running a job restores ours.
  env true
  set +m
done

# SIGINT must reach the agent without ending this script.
trap : INT
{ [ -z "$directory" ] || cd -- "$directory"; } && "$@" && exit
echo "agentsview: $program failed with status $?. Press Enter to close."
read -r line

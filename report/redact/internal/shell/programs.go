package shell

import (
	"strings"
	"sync"
)

var (
	// taskRunners have a subcommand or task name as their first operand.
	taskRunners = []string{
		"npm", "pnpm", "yarn", "bun", "deno", "npx", "bunx", "go", "cargo", "make", "just", "task", "mvn", "mvnw", "gradle",
		"gradlew", "dotnet", "mix", "rake", "bundle", "composer", "poetry", "uv", "pip", "pip3", "pdm", "hatch", "git",
		"gh", "docker", "docker-compose", "podman", "kubectl", "helm", "terraform", "swift", "zig", "bazel", "flutter",
		"rails", "apt", "apt-get", "brew",
	}
	// nestedSubcommands lists the PROGRAM.SUBCOMMAND pairs that are followed by a task name.
	nestedSubcommands = []string{
		"npm.run", "pnpm.run", "pnpm.exec", "yarn.run", "bun.run", "deno.task", "uv.run", "uv.pip", "poetry.run", "pdm.run",
		"bundle.exec", "docker.compose", "podman.compose", "gh.pr", "gh.issue",
	}
	// setupBuiltins only change the shell's state or control flow.
	setupBuiltins = []string{
		"cd", "pushd", "popd", "export", "declare", "typeset", "local", "readonly", "set", "unset", "shopt", "source",
		"alias", "umask", "ulimit", "trap", "true", "false", "test", "read", "shift", "wait", "break", "continue", "return",
		"exit",
	}
	shellPrograms = []string{"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}
)

var shellOptions = programOptions{
	flags:     strings.Fields("-c -e -f -i -l -u -v -x -E --login --noprofile --norc --posix"),
	withValue: strings.Fields("-o -O +o"),
}

// wrapperOptions holds the options of the programs that execute their remaining arguments. Options that
// prevent execution, such as sudo -e and command -v, are omitted.
var wrapperOptions = indexOptions([]optionRow{
	{"sudo doas", "-A -b -E -H -i -k -n -P -S -s --preserve-env --non-interactive --login --set-home --stdin",
		"-u -g -p -C -D -T --user --group --prompt --chdir"},
	{"env", "- -i -v --ignore-environment", "-u -C --unset --chdir"},
	{"timeout", "-v --verbose --foreground --preserve-status", "-k -s --kill-after --signal"},
	{"xargs", "-0 -o -p -r -t -x --null --no-run-if-empty --verbose",
		"-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs"},
	{"nice ionice", "-t -0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-c -n --adjustment --class"},
	{"time", "-a -l -p -v --verbose", "-f -o --format --output"},
	{"stdbuf", "", "-i -o -e --input --output --error"},
	{"exec", "-c -l", "-a"},
	{"setsid", "-c -f -w --fork --wait", ""},
	{"caffeinate", "-d -i -m -s -u", "-t -w"},
	{"watch", "-d -e -t -x", "-n --interval"},
	{"command builtin nohup", "-p", ""},
})

// runnerOptions holds the options that may precede the subcommand of a task runner.
var runnerOptions = indexOptions([]optionRow{
	{"git", "-p -P --no-pager --paginate --bare --no-optional-locks --literal-pathspecs", "-C -c --git-dir --work-tree --namespace"},
	{"npm", "-g -s -y --global --silent --yes --workspaces --if-present", "-C -w --prefix --workspace --registry --loglevel"},
	{"pnpm yarn bun", "-g -r -s -w --recursive --silent --parallel --bun", "-C -F --dir --cwd --filter"},
	{"npx bunx", "-y --yes --no-install", "-p --package"},
	{"go", "", "-C"},
	{"cargo", "+stable +beta +nightly -q -v --quiet --verbose --locked --offline --frozen", "-C -Z --config --color"},
	{"make", "-B -k -n -s --silent --no-print-directory", "-C -f -j --directory --file --jobs"},
	{"just", "-q --quiet", "-d -f --justfile --working-directory"},
	{"mvn mvnw", "-B -o -q -U -am -ntp --batch-mode --quiet", "-D -P -T -f -s -pl"},
	{"gradle gradlew", "-q --quiet --no-daemon --offline --stacktrace", "-D -P -p --console"},
	{"docker podman", "-D --debug", "-c -H --context --host --config"},
	{"docker-compose", "", "-f -p --file --project-name --project-directory --profile --env-file"},
	{"kubectl helm", "", "-n --namespace --context --kube-context --kubeconfig"},
	{"terraform", "-chdir", ""},
	{"gh", "", "-R --repo"},
	{"uv poetry pip pip3", "-q -v --quiet --frozen --locked --no-sync", "-C --directory --project --python --with --extra --group"},
})

// An optionRow gives the programOptions of programs. Each field is a space-separated list.
type optionRow struct{ programs, flags, withValue string }

// indexOptions builds the index on first use, so that it adds nothing to the program's start.
func indexOptions(rows []optionRow) func() map[string]programOptions {
	return sync.OnceValue(func() map[string]programOptions {
		byProgram := map[string]programOptions{}
		for _, row := range rows {
			for program := range strings.FieldsSeq(row.programs) {
				byProgram[program] = programOptions{strings.Fields(row.flags), strings.Fields(row.withValue)}
			}
		}
		return byProgram
	})
}

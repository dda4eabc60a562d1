package zellij

import (
	"os"
	"strings"
	"testing"

	st "agentsview/sources/sourcetest"
)

// loggingClient logs its socket variables and its arguments. With ATTACHED set, it lists one client.
const loggingClient = `#!/bin/sh
[ "$3" = list-clients ] || echo "${ZELLIJ_SOCKET_DIR-unset} ${XDG_RUNTIME_DIR-unset} $*" >>"$0.log"
printf 'CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND\n%s' "${ATTACHED:+1 terminal_4 sh}"`

func TestFocusAddressesSessionWithIDByName(t *testing.T) {
	const sessionID, otherID = "3f9a1c07be52", "81d04e6a9c13"
	const focusAction = "--session=work action focus-pane-id terminal_1"
	for name, c := range map[string]struct {
		serverVariables, callerVariables string
		hasNoMetadata                    bool
		expected                         string
	}{
		"same session":    {callerVariables: "ATTACHED=1 ZELLIJ_SESSION_NAME=work", expected: "unset unset " + focusAction},
		"renamed session": {callerVariables: "ATTACHED=1 ZELLIJ_SESSION_NAME=old ZELLIJ_SESSION_ID=" + sessionID, expected: "unset unset " + focusAction},
		"other session": {
			callerVariables: "ZELLIJ_SESSION_NAME=notes ZELLIJ_SESSION_ID=" + otherID,
			expected:        "unset unset --session=notes action switch-session --pane-id terminal_1 -- work",
		},
		"detached":        {expected: "zellij attach work"},
		"server variable": {serverVariables: "ZELLIJ_SOCKET_DIR=/sockets", callerVariables: "ATTACHED=1", expected: "/sockets unset " + focusAction},
		"caller variable": {serverVariables: "XDG_RUNTIME_DIR=/run", callerVariables: "ATTACHED=1 ZELLIJ_SOCKET_DIR=/other", expected: "unset /run " + focusAction},
		"unknown name":    {callerVariables: "ZELLIJ_SESSION_NAME=notes", hasNoMetadata: true, expected: "error"},
	} {
		t.Run(name, func(t *testing.T) {
			h := st.New(t)
			process := newServerProcess(h, 10, sessionID)
			process.Variables = strings.Fields("PATH=/bin " + c.serverVariables)
			h.Processes = &st.Recording{Processes: []st.RecordedProcess{process}}
			h.Env = append(strings.Fields(c.callerVariables), "PATH="+h.Path("bin"))
			h.AssertNoError(os.Chmod(h.Write("bin/zellij", loggingClient), 0o755))
			logPath := h.Write("bin/zellij.log", "")
			if !c.hasNoMetadata {
				h.Write(strings.Replace(metadataPath, "work", sessionID, 1), metadata)
			}
			target := server(h.Path("sockets/0.43.1/" + sessionID)).newPane(1)
			attachCommand, focusErr := Manager{}.Focus(t.Context(), h.Machine(0), target, "")
			actions, err := os.ReadFile(logPath)
			h.AssertNoError(err)
			actual := strings.TrimSpace(string(actions)) + strings.Join(attachCommand, " ")
			if focusErr != nil {
				actual += "error"
			}
			h.AssertEqual(actual, c.expected)
		})
	}
}

//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	st "agentsview/sources/sourcetest"
)

const sshd = "/usr/sbin/sshd"

// listenTCP calls serve for each connection to a new loopback port, and returns the port.
func (u testUser) listenTCP(serve func(*net.TCPConn)) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	u.AssertNoError(err)
	u.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return int(listener.Addr().(*net.TCPAddr).AddrPort().Port())
}

// serveSSH starts an sshd that accepts key and runs commands in the scratch home. It returns the port.
func (u testUser) serveSSH(key string) int {
	if os.Getuid() == 0 {
		u.AssertNoError(os.MkdirAll("/run/sshd", 0o755))
	}
	u.mustRun("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", u.Path("../hostkey"))
	config := u.Write("../sshd_config", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s.pub\nStrictModes no\nPermitUserRC no\nSetEnv HOME=%s\n"+
		`ForceCommand env -i HOME=%[3]s PATH=/usr/bin:/bin sh -c "$SSH_ORIGINAL_COMMAND"`+"\n", u.Path("../hostkey"), key, u.Dir))
	return u.listenTCP(func(conn *net.TCPConn) {
		if socket, err := conn.File(); err == nil {
			defer socket.Close()
			server := u.newCommand(sshd, "-i", "-f", config)
			server.Stdin, server.Stdout = socket, socket
			_ = server.Run()
		}
	})
}

func TestRemote(t *testing.T) {
	requirePrograms(t, "ssh", "ssh-keygen", sshd)
	u, box, bare := newUser(t), newUser(t), newUser(t)
	key := u.Path("../key")
	u.mustRun("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	disconnected := make(chan struct{}, 8)
	stalledPort := u.listenTCP(func(conn *net.TCPConn) {
		_, _ = io.Copy(io.Discard, conn)
		disconnected <- struct{}{}
	})
	// ssh locates its configuration through the passwd entry, not HOME, so a wrapper passes -F.
	config := u.Write("../ssh_config", fmt.Sprintf("Host box\nPort %d\nHost bare\nPort %d\nHost stalled\nPort %d\nHost closing\nPort %d\n"+
		"Host *\nHostName 127.0.0.1\nIdentityFile %s\nIdentitiesOnly yes\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n",
		box.serveSSH(key), bare.serveSSH(key), stalledPort, u.listenTCP(func(*net.TCPConn) {}), key))
	ssh, _ := exec.LookPath("ssh")
	u.writeScript("ssh", "exec "+ssh+" -F "+config+` "$@"`)
	u.prependScriptsToPath()

	u.AddClaude(st.Claude{Title: "here", Status: "busy"})
	remoteSession := box.AddClaude(st.Claude{Title: "there $(touch ran)", Status: "waiting"})
	box.Symlink("go/bin/agentsview", binary)
	box.Write(".config/agentsview/cli.json", `{"remotes": ["stalled"]}`) // a remote must not query its own remotes

	u.AssertEqual(u.queryList("[sessions.#.[title,host],problems]", "--remote", "box", "--remote", "box"), `[[["here"],["there $(touch ran)","box"]],[]]`)
	u.AssertEqual(u.queryList("sessions.#.open", "--remote", "box", "$(touch ran)"), `["ssh -t box 'claude --resume `+remoteSession.ID+`'"]`)
	box.assertNoInjection()
	if private := u.queryList("@this", "--remote", "box", "--private"); strings.Contains(private, "there") {
		t.Error(private)
	}

	u.Write(".config/agentsview/cli.json", `{"remotes": ["box"]}`)
	u.AssertEqual(u.runStatus()+"|"+u.runStatus("--remote", "box")+"|"+u.queryList("sessions.#")+u.queryList("sessions.#", "--local"), "◐1|?1 ◐1|21")
	u.AssertEqual(u.queryList("[sessions.#,problems.#.[source,kind]]", "--remote", "stalled", "--remote", "closing", "--remote", "bare", "--timeout=4s"),
		`[2,[["stalled","timeout"],["closing","unreachable"],["bare","not-installed"]]]`)
	<-disconnected // the connection closes when ssh exits
}

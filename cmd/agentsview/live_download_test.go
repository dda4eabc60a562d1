//go:build live && linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const npmTimeout = 5 * time.Minute

// An npmPackage identifies an agent's program on npm.
type npmPackage struct {
	spec    string // name@version of the package that contains the program; {arch} and {release} are placeholders
	program string // a glob for the program in that package: a native executable, or a .js file that node runs
	// dependencies are the specs of packages to unpack into the package's node_modules; {arch} is a placeholder.
	dependencies []string
}

// An npmRelease is one published version of an agent.
type npmRelease struct {
	version   string
	published time.Time
}

func (r npmRelease) isPrerelease() bool { return strings.Contains(r.version, "-") }

func expandArchitecture(spec string) string {
	return strings.ReplaceAll(spec, "{arch}", strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
}

func (p npmPackage) formatSpec(version string) string {
	return strings.ReplaceAll(expandArchitecture(p.spec), "{release}", version)
}

// listReleases returns the releases that the registry has for this architecture, oldest first.
func (p npmPackage) listReleases(ctx context.Context) ([]npmRelease, error) {
	name, versionPattern, _ := strings.CutLast(expandArchitecture(p.spec), "@")
	platformSuffix := strings.TrimPrefix(versionPattern, "{release}")
	output, err := runNPM(ctx, os.TempDir(), "view", "--json", name, "versions", "time")
	if err != nil {
		return nil, err
	}
	var metadata struct {
		Versions []string
		Time     map[string]time.Time
	}
	if err := json.Unmarshal([]byte(output), &metadata); err != nil {
		return nil, fmt.Errorf("npm view %s: %w", name, err)
	}
	var releases []npmRelease
	for _, packageVersion := range metadata.Versions {
		version, isForPlatform := strings.CutSuffix(packageVersion, platformSuffix)
		if isForPlatform {
			releases = append(releases, npmRelease{version, metadata.Time[packageVersion]})
		}
	}
	slices.SortStableFunc(releases, func(a, b npmRelease) int { return a.published.Compare(b.published) })
	return releases, nil
}

func (p npmPackage) getCacheDirectory(version string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "agentsview-test", strings.ReplaceAll(p.formatSpec(version), "/", "+")), err
}

func (p npmPackage) isCached(version string) bool {
	directory, err := p.getCacheDirectory(version)
	if err == nil {
		_, err = os.Stat(directory)
	}
	return err == nil
}

// fetchProgram returns the path of the program of version, which it downloads unless it is cached.
func (p npmPackage) fetchProgram(ctx context.Context, version string) (string, error) {
	directory, err := p.getCacheDirectory(version)
	if err == nil && !p.isCached(version) {
		err = p.download(ctx, version, directory)
	}
	if err != nil {
		return "", err
	}
	programs, _ := filepath.Glob(filepath.Join(directory, p.program))
	if len(programs) != 1 {
		return "", fmt.Errorf("%s has %d files that match %s, expected 1", directory, len(programs), p.program)
	}
	return programs[0], nil
}

// download unpacks into a temporary directory and renames it, so that an interrupted run leaves directory absent.
func (p npmPackage) download(ctx context.Context, version, directory string) error {
	partial := fmt.Sprintf("%s.%d.partial", directory, os.Getpid())
	defer os.RemoveAll(partial)
	if err := unpackPackage(ctx, p.formatSpec(version), partial); err != nil {
		return err
	}
	for _, dependency := range p.dependencies {
		spec := expandArchitecture(dependency)
		name, _, _ := strings.CutLast(spec, "@")
		if err := unpackPackage(ctx, spec, filepath.Join(partial, "node_modules", name)); err != nil {
			return err
		}
	}
	err := os.Rename(partial, directory)
	if os.IsExist(err) { // a concurrent run downloaded the same version
		return nil
	}
	return err
}

// unpackPackage extracts the package's archive into directory. Unlike npm install, it runs no scripts.
func unpackPackage(ctx context.Context, spec, directory string) error {
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return err
	}
	archiveName, err := runNPM(ctx, directory, "pack", spec)
	if err != nil {
		return err
	}
	archive := filepath.Join(directory, archiveName)
	result := runToCompletion(exec.CommandContext(ctx, "tar", "-C", directory, "--strip-components=1", "-xzf", archive))
	if result.status != 0 {
		return fmt.Errorf("tar: %+v", result)
	}
	return os.Remove(archive)
}

// runNPM returns the stdout of npm. It inherits the real environment, which configures the registry.
func runNPM(ctx context.Context, directory string, args ...string) (string, error) {
	var last commandResult
	for range maxAttempts {
		attemptCtx, cancel := context.WithTimeout(ctx, npmTimeout)
		command := exec.CommandContext(attemptCtx, "npm", append(args, "--loglevel=error")...)
		command.Dir = directory
		command.WaitDelay = time.Second
		last = runToCompletion(command)
		cancel()
		if last.status == 0 {
			return strings.TrimSpace(last.stdout), nil
		}
		isPermanent := strings.Contains(last.stderr, "code E40") || strings.Contains(last.stderr, "code ETARGET")
		if isPermanent {
			break
		}
	}
	return "", fmt.Errorf("npm %q: %+v", args, last)
}

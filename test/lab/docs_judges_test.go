//go:build acceptance

package lab_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trainyard-cdk/trainyard/stacks/clusterfile"
	"github.com/trainyard-cdk/trainyard/stacks/examples"
	"github.com/trainyard-cdk/trainyard/test/internal/lab"
	"github.com/trainyard-cdk/trainyard/test/internal/release"
	"github.com/trainyard-cdk/trainyard/test/internal/tools"
)

// docsJudges is what the pages share.
type docsJudges struct {
	// awsEnv leads to a server that counts requests and refuses them all.
	awsEnv      []string
	awsRequests atomic.Int32
	helps       map[string]string
	// sentences and cloneCommands hold verdicts, since pages repeat each other.
	sentences, cloneCommands map[string]error
	// ourCommands are those of trainyard and trainyard-node, alone and with each option.
	ourCommands []string
	// host has a node's commands.
	host *lab.Host
}

func newDocsJudges(t *testing.T) *docsJudges {
	ours, err := release.Commands.Names(tools.Root())
	require.NoError(t, err)
	judges := &docsJudges{
		helps: map[string]string{}, sentences: map[string]error{}, cloneCommands: map[string]error{}, ourCommands: ours,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		judges.awsRequests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	judges.awsEnv = []string{
		"AWS_ENDPOINT_URL=" + server.URL, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_MAX_ATTEMPTS=1",
		"AWS_REGION=" + tools.Region, "AWS_DEFAULT_REGION=" + tools.Region,
	}
	judges.host = lab.New(t, lab.Options{}).Add(t, "slurm")
	judges.host.Run(t, `printf 'ClusterName=docs\nSlurmctldHost=localhost\n' >/etc/slurm/slurm.conf`)
	judges.host.UseMirror(t, "libfabric")
	judges.host.Run(t, "apt-get install -y -qq --no-install-recommends libfabric-bin")
	return judges
}

func (r *docsReader) help(program string, args ...string) string {
	key := fmt.Sprint(program, args)
	if _, known := r.helps[key]; !known {
		r.helps[key] = r.try(program, args...).Output()
	}
	return r.helps[key]
}

// reachesAws runs a command, which has passed its own checks once it sends a request.
func (r *docsReader) reachesAws(program string, args ...string) error {
	before := r.awsRequests.Load()
	if result := r.try(program, args...); result.Status != 0 && r.awsRequests.Load() == before {
		return fmt.Errorf("it failed before calling AWS:\n%s", result.Output())
	}
	return nil
}

func (r *docsReader) trainyard(args []string) error {
	if len(args) > 1 && args[0] == "init" {
		if err := os.Remove(filepath.Join(r.dir, args[1]+".yaml")); !errors.Is(err, fs.ErrNotExist) {
			require.NoError(r.t, err)
		}
	}
	return r.reachesAws(tools.Cli(r.t), docsInCheckout(args)...)
}

func (r *docsReader) aws(args []string) error {
	return r.reachesAws(tools.Bin(r.t, "awscli", "aws"), args...)
}

// docsInCheckout points the examples' paths at the checkout, which is where such commands are typed.
func docsInCheckout(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if strings.HasPrefix(arg, "stacks/") {
			args[i] = filepath.Join(tools.Root(), arg)
		}
	}
	return args
}

// docsParseOnly ends trainyard-node once its own parser has accepted the arguments.
const docsParseOnly = `
import argparse, sys
sys.path.insert(0, sys.argv.pop(1))
from trainyard_node import cli
parse = argparse.ArgumentParser.parse_args
argparse.ArgumentParser.parse_args = lambda *args: parse(*args) and sys.exit(0)
cli.main()`

// docsPcluster is the parser of ParallelCluster's CLI, without the rest.
const docsPcluster = `
from pcluster.cli import entrypoint, model
entrypoint.gen_parser(model.load_model(model.package_spec()))[0].parse_args()`

func docsNodeScripts() string {
	return filepath.Join(tools.Root(), "constructs", "internal", "node", "scripts")
}

func (r *docsReader) trainyardNode(args []string) error {
	return r.succeed("python3", append([]string{"-B", "-c", docsParseOnly, docsNodeScripts()}, args...)...)
}

// cdk runs a command, which has to synthesize before AWS refuses it.
func (r *docsReader) cdk(args []string) error {
	if err := r.cdkArguments(args); err != nil {
		return err
	}
	app, assembly := tools.App(r.t), tools.Assembly{Dir: r.t.TempDir()}
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, "cdk.json"), []byte(`{"app": "trainyard-app"}`), 0o644))
	result := r.try("sh", append([]string{"-c", `PATH=$0:$PATH exec "$@"`, filepath.Dir(app),
		tools.Bin(r.t, "cdk", "cdk"), "--output", assembly.Dir}, args...)...)
	if len(assembly.Stacks()) == 0 {
		return fmt.Errorf("it synthesized nothing:\n%s", result.Output())
	}
	return nil
}

// cdkArguments looks options up in the CLI's help, because the CLI itself ignores those that it does not know.
func (r *docsReader) cdkArguments(args []string) error {
	help := r.help(tools.Bin(r.t, "cdk", "cdk"), args[0], "--help")
	if !strings.HasPrefix(help, "cdk "+args[0]) {
		return fmt.Errorf("the CDK CLI has no command %s", args[0])
	}
	files, err := examples.All()
	var stacks []string
	for i := 1; i < len(args) && err == nil; i++ {
		option, _, hasValue := strings.Cut(args[i], "=")
		if !strings.HasPrefix(option, "-") {
			stacks = append(stacks, args[i])
			continue
		}
		name := regexp.QuoteMeta(strings.Replace(option, "--no-", "--", 1))
		entry := regexp.MustCompile(`(?ms)^ {2,6}(?:\S+, )*` + name + `[ ,].*?\[(boolean|count|string|array|number)\]`).
			FindStringSubmatch(help)
		if entry == nil {
			return fmt.Errorf("cdk %s has no option %s", args[0], option)
		}
		if !hasValue && entry[1] != "boolean" && entry[1] != "count" && i+1 < len(args) {
			i++
			if path, ok := strings.CutPrefix(args[i], "cluster="); ok {
				files = make([]*clusterfile.File, 1)
				files[0], err = clusterfile.Load(r.resolve(path))
			}
		}
	}
	for _, stack := range stacks {
		has := func(file *clusterfile.File) bool { return stack == file.Name || stack == file.BaseStack() }
		if err == nil && args[0] != "bootstrap" && !slices.ContainsFunc(files, has) {
			return fmt.Errorf("the app has no stack %s", stack)
		}
	}
	return err
}

func (r *docsReader) resolve(path string) string {
	if strings.HasPrefix(path, "stacks/") {
		return filepath.Join(tools.Root(), path)
	}
	return filepath.Join(r.dir, path)
}

// ssh has OpenSSH read the options, and then judges the remote command.
func (r *docsReader) ssh(args []string) error {
	if err := r.succeed("ssh", append([]string{"-G", "-F", "none"}, args...)...); err != nil {
		return err
	}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if strings.ContainsAny(args[0][len(args[0])-1:], "BbcDEeFIiJLlmOopQRSWw") {
			args = args[1:]
		}
		args = args[1:]
	}
	return r.script(strings.Join(args[1:], " "))
}

// onNode runs a command on a lab host. It may fail for want of hardware, with the given complaint.
func (r *docsReader) onNode(words []string, complaint string) error {
	result := r.host.Try(r.t, `"$@" </dev/null`, words...)
	if result.Status != 0 && (complaint == "" || !strings.HasPrefix(result.Stderr, complaint)) {
		return errors.New(result.Output())
	}
	return nil
}

// slurm has the real command read its options and print its version. Our job scripts must exist.
func (r *docsReader) slurm(words []string) error {
	end := len(words)
	for i := 1; i < end; i++ {
		isValue := strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=")
		if isPath := strings.ContainsAny(words[i], "/."); !strings.HasPrefix(words[i], "-") && (isPath || !isValue) {
			end = i
		}
	}
	for _, word := range words[end:] {
		if name, ours := strings.CutPrefix(word, "/opt/trainyard/current/"); ours {
			if _, err := os.Stat(filepath.Join(docsNodeScripts(), name)); err != nil {
				return err
			}
		}
	}
	result := r.host.Try(r.t, `"$@" --version`, words[:end]...)
	if result.Status != 0 || !strings.HasPrefix(result.Stdout, "slurm") {
		return errors.New(result.Output())
	}
	return nil
}

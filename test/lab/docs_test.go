//go:build acceptance

package lab_test

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/trainyard-cdk/trainyard/stacks/clusterfile"
	"github.com/trainyard-cdk/trainyard/test/internal/lab"
	"github.com/trainyard-cdk/trainyard/test/internal/manual"
	"github.com/trainyard-cdk/trainyard/test/internal/tools"
)

// TestDocsCommands hands each command in the manual to the program that it is for.
func TestDocsCommands(t *testing.T) {
	t.Parallel()
	judges := newDocsJudges(t)
	for _, page := range manual.Pages(t, tools.Root()) {
		t.Run(filepath.Base(page.Path), func(t *testing.T) {
			reader := newDocsReader(t, judges, page)
			for _, block := range page.Blocks {
				if block.Language == "sh" && !block.IsInstallStep() {
					reader.dir = reader.start
					assert.NoError(t, reader.script(block.Text), block.Place)
				}
			}
			snippets := page.Snippets()
			for _, command := range snippets.Commands {
				assert.NoError(t, reader.sentence(command), command)
			}
			for _, option := range snippets.Options {
				assert.NoError(t, reader.option(option))
			}
		})
	}

	t.Run("mistakes are caught", func(t *testing.T) {
		reader := newDocsReader(t, judges, manual.Page{})
		for script, complaint := range map[string]string{
			"frobnicate":                                          "no test knows",
			"echo 'open":                                          "closing quote",
			"trainyard status llama --frobnicate":                 "unknown flag",
			"trainyard plan other.yaml":                           "other.yaml",
			"ssh llama-0 sudo trainyard-node frobnicate":          "invalid choice",
			"x=$(aws ec2 describe-regions --frobnicate 1)":        "Unknown options",
			"npx aws-cdk deploy --frobnicate":                     "--frobnicate",
			"npx aws-cdk deploy -c cluster=llama.yaml llama-typo": "llama-typo",
			"npx aws-cdk synth --app trainyard-ap":                "synthesized nothing",
			"go test ./test/snapshot -run TestFrobnicate":         "TestFrobnicate",
			"go run ./frobnicate":                                 "frobnicate",
			"pcluster update-compute-fleet -n cl --status NAP":    "invalid choice",
			"sbatch --frobnicate job.sh":                          "unrecognized option",
		} {
			assert.ErrorContains(t, reader.script(script), complaint, script)
		}
		for command, complaint := range map[string]string{
			"trainyard frobnicate":                 "unknown command",
			"trainyard plan --frobnicate":          "unknown flag",
			"aws ec2 frobnicate":                   "valid choice",
			"aws ec2 start-instances --frobnicate": "whole command",
			"cdk frobnicate":                       "no command",
			"cdk deploy --frobnicate":              "no option",
			"cdk destroy NAME-typo":                "no stack",
			"go frobnicate":                        "unknown help topic",
			"fi_info --frobnicate":                 "unrecognized option",
			".ci/release v1.0.0 plan10/amd64":      "unsupported",
		} {
			assert.ErrorContains(t, reader.sentence(command), complaint, command)
		}
		assert.Error(t, reader.option("--frobnicate N"))
	})
}

func TestDocsSampleOfANodeCheck(t *testing.T) {
	t.Parallel()
	h := scriptsLab(t, lab.Options{}).Add(t, "node")
	h.Fake(t, "nvidia-smi", "seq 0 7")
	h.Fake(t, "fi_info", "seq -f 'domain: rdmap%g-rdm' 31")
	h.WriteFile(t, "/etc/trainyard/settings.json",
		`{"platform": "batch", "name": "a", "user": "ubuntu", "hardware": {"gpus": 8, "efaDevices": 32}}`, 0o644)
	assert.Contains(t, h.Try(t, "python3 -IB /share/scripts/trainyard-node check").Output(),
		manual.Read(t, tools.Root(), "docs/nodes.md").Only(t, "text", "check"))
}

// docsReader goes through one page, in a folder with the files that the page has its reader save.
type docsReader struct {
	*docsJudges

	t          *testing.T
	start, dir string
}

// docsFiles stand for what the manual's reader has of their own.
var docsFiles = map[string]string{
	"llama.yaml":   "{name: llama, zone: usw2-az2, instanceType: p5.48xlarge, nodes: 16}",
	"hosts.txt":    "192.0.2.1\n192.0.2.2\n",
	"SSH_CONFIG":   "",
	"ssh_config":   "",
	"train.py":     "",
	"outputs.json": `{"llama": {"Hostfile": "llama-0 slots=8"}}`,
	"types.json": `{"InstanceTypes": [{"InstanceType": "p9.large", "ProcessorInfo": {"SupportedArchitectures": ["arm64"]},
		"VCpuInfo": {"DefaultVCpus": 2}, "MemoryInfo": {"SizeInMiB": 1024}, "SupportedUsageClasses": ["on-demand"],
		"NetworkInfo": {"NetworkCards": [{"MaximumNetworkInterfaces": 2}]}}]}`,
	"offerings.json": `{"InstanceTypeOfferings": [
		{"InstanceType": "p9.large", "LocationType": "availability-zone-id", "Location": "usw2-az1"}]}`,
}

func newDocsReader(t *testing.T, judges *docsJudges, page manual.Page) *docsReader {
	dir := t.TempDir()
	save := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	for name, text := range docsFiles {
		save(name, text)
	}
	for _, block := range slices.Backward(page.Blocks) {
		if block.Language == "yaml" {
			file, err := clusterfile.Parse("block", []byte(block.Text))
			require.NoError(t, err, block.Place)
			save(file.Name+".yaml", block.Text)
		}
	}
	return &docsReader{docsJudges: judges, t: t, start: dir, dir: dir}
}

// script judges every command of a script, also within loops, pipes and substitutions. No shell runs it.
func (r *docsReader) script(text string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return err
	}
	const anyValue = "some-value"
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			return cmp.Or(map[string]string{"IFS": " ", "VERSION": "v99.0.0"}[name], anyValue)
		}),
		CmdSubst: func(w io.Writer, inner *syntax.CmdSubst) error {
			value := anyValue
			if text[inner.Pos().Offset():inner.End().Offset()] == "$(date +%F)" {
				value = "2026-01-02"
			}
			_, err := io.WriteString(w, value)
			return err
		},
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words, err := expand.Fields(config, call.Args...)
			if err != nil {
				return err
			}
			var env []string
			for _, assignment := range call.Assigns {
				env = append(env, text[assignment.Pos().Offset():assignment.End().Offset()])
			}
			if err := r.command(env, words); err != nil {
				return fmt.Errorf("%s: %w", strings.Join(words, " "), err)
			}
		}
	}
	return nil
}

func (r *docsReader) command(env, words []string) error {
	switch program, args := words[0], words[1:]; program {
	case "trainyard":
		return r.trainyard(args)
	case "trainyard-node":
		return r.trainyardNode(args)
	case "aws":
		return r.aws(args)
	case "npx":
		if args[0] == "aws-cdk" {
			return r.cdk(args[1:])
		}
	case "cdk":
		return r.cdk(args)
	case "go", "test/run-acceptance", ".ci/lint", ".ci/release":
		return r.inClone(env, words)
	case "bash", "id", "journalctl":
		return r.onNode(words, "")
	case "fi_info":
		return r.onNode(words, "fi_getinfo: -61")
	case "ssh":
		return r.ssh(args)
	case "scp":
		// With a transport that only fails, scp gets no further than its arguments.
		return r.expect("Connection closed", "scp", append([]string{"-S", "false"}, args...)...)
	case "sbatch", "srun", "sinfo", "squeue", "scontrol":
		return r.slurm(words)
	case "ansible-playbook":
		return r.succeed(tools.Bin(r.t, "ansible", program), append(args, "--syntax-check")...)
	case "python3":
		if len(args) > 2 && args[1] == "pip" {
			return r.succeed(program, append(args, "--help")...)
		}
	case "sudo":
		return r.command(env, args)
	case "pcluster":
		return r.succeed(tools.Bin(r.t, "parallelcluster", "python"), append([]string{"-c", docsPcluster}, args...)...)
	case "cd":
		if filepath.IsAbs(args[0]) {
			return nil // A folder on a node.
		}
		r.dir = filepath.Join(r.dir, args[0])
		_, err := os.Stat(r.dir)
		return err
	case "date", "echo":
		return r.succeed(program, args...)
	}
	return fmt.Errorf("no test knows the command %s; teach it to docsReader.command", words[0])
}

func (r *docsReader) try(program string, args ...string) tools.Result {
	command := tools.Command(r.t, program, args...)
	command.Dir, command.Env = r.dir, append(command.Env, r.awsEnv...)
	return tools.Try(r.t, command)
}

func (r *docsReader) succeed(program string, args ...string) error {
	if result := r.try(program, args...); result.Status != 0 {
		return fmt.Errorf("exit status %d:\n%s", result.Status, result.Output())
	}
	return nil
}

// expect runs a program that cannot succeed here, and wants the complaint that comes after its arguments were accepted.
func (r *docsReader) expect(complaint, program string, args ...string) error {
	if output := r.try(program, args...).Output(); !strings.Contains(output, complaint) {
		return fmt.Errorf("it did not get as far as %q:\n%s", complaint, output)
	}
	return nil
}

//go:build acceptance

package lab_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/trainyard-cdk/trainyard/test/internal/tools"
)

// inClone judges a command that is typed at the top of a clone: go, or one of our scripts.
func (r *docsReader) inClone(env, words []string) error {
	line := strings.Join(slices.Concat(env, words), " ")
	if _, judged := r.cloneCommands[line]; !judged {
		r.cloneCommands[line] = r.judgeInClone(line, env, words)
	}
	return r.cloneCommands[line]
}

func (r *docsReader) judgeInClone(line string, env, words []string) error {
	ci, err := os.ReadFile(filepath.Join(tools.Root(), ".ci", "run"))
	require.NoError(r.t, err)
	inCi := regexp.MustCompile(`(?m)^(stage|\{).*[ ']` + regexp.QuoteMeta(line) + `( >|'|$)`)
	ofTestFolder := func(word string) bool { return strings.HasPrefix(word, "./test") }
	switch {
	case inCi.Match(ci):
		return nil // CI runs it, and this test is a part of that.
	case words[0] == "test/run-acceptance", slices.Contains(words, "test") && slices.ContainsFunc(words, ofTestFolder):
		return r.listTests(env, words)
	case slices.Contains(words, "-fuzz"):
		// Fuzzing would compile every package again, with counters.
		words[slices.Index(words, "-fuzz")] = "-run"
		return r.listTests(env, words)
	case words[0] == ".ci/release":
		// Compiling the CDK takes minutes for each platform, so Go only plans these builds.
		env = append(env, "GOFLAGS=-n")
	}
	_, err = r.runInOverlay(env, words)
	return err
}

// listTests has Go build the tests that a command would run, which may be this one, and find those that it names.
func (r *docsReader) listTests(env, words []string) error {
	pattern := "."
	for i, word := range words {
		if (word == "-run" || word == "-bench") && words[i+1] != "^$" {
			pattern = words[i+1]
		}
	}
	output, err := r.runInOverlay(env, append(words, "-vet=off", "-list", pattern))
	if err == nil && !regexp.MustCompile(`(?m)^(Test|Benchmark|Fuzz)`).MatchString(output) {
		return errors.New("no test matches " + pattern)
	}
	return err
}

// docsOverlay runs a command in a layer over the checkout, which takes its writes and ends with it. In a copy at
// another path, Go would compile everything anew.
const docsOverlay = `root=$1 layer=$2; shift 2
mount -t tmpfs tmpfs "$layer"
mkdir "$layer/upper" "$layer/work"
mount -t overlay overlay -o "lowerdir=$root,upperdir=$layer/upper,workdir=$layer/work" "$root"
cd "$root"
GOBIN=$layer/bin exec "$@"`

func (r *docsReader) runInOverlay(env, words []string) (string, error) {
	args := []string{"--mount", "--propagation", "private", "sh", "-ec", docsOverlay, "sh", tools.Root(), r.t.TempDir()}
	for _, word := range words {
		args = append(args, r.readersFile(word))
	}
	command := tools.Command(r.t, "unshare", args...)
	command.Env = slices.Concat(command.Env,
		[]string{"GOPROXY=off", "GOFLAGS=-ldflags=-s -buildvcs=false", "TRAINYARD_TEST_CACHE=" + tools.Cache()}, env)
	result := tools.Try(r.t, command)
	if result.Status != 0 {
		return "", fmt.Errorf("exit status %d:\n%s", result.Status, result.Output())
	}
	return result.Stdout, nil
}

// readersFile finds what an earlier command of the page would have fetched.
func (r *docsReader) readersFile(word string) string {
	if _, saved := docsFiles[word]; saved {
		return filepath.Join(r.start, word)
	}
	if word == "/tmp/schemas/cfnlint" {
		installed, err := filepath.Glob(filepath.Join(tools.Dir(r.t, "cfn-lint"), "lib", "*", "site-packages", "cfnlint"))
		require.NoError(r.t, err)
		require.Len(r.t, installed, 1)
		return installed[0]
	}
	return word
}

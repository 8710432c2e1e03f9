package manual

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trainyard-cdk/trainyard/stacks/clusterfile"
)

// The commands and options need the real tools, so test/lab checks them.
func TestSnippetsInSentences(t *testing.T) {
	keys := Read(t, checkout, "docs/cluster-file-keys.md").Spans
	// This file quotes mistakes.
	code := slices.DeleteFunc(goFiles(t), func(file string) bool { return strings.Contains(file, "func "+t.Name()) })
	judge := func(snippet string) error {
		key, value, isSetting := strings.Cut(snippet, ": ")
		paths := slices.DeleteFunc(slices.Clone(keys), func(path string) bool {
			return path != key && !strings.HasSuffix(path, "."+key)
		})
		if isSetting && len(paths) > 0 {
			return readSetting(paths, value)
		}
		return findQuotation(code, snippet)
	}
	for _, page := range Pages(t, checkout) {
		for _, snippet := range page.Snippets().Other {
			assert.NoError(t, judge(snippet), "%s: %s", page.Path, snippet)
		}
	}

	for snippet, complaint := range map[string]string{
		"spot: sometimes":                  "file-value-type",
		"type: zfs":                        "file-value-choice",
		"storage: {lustre: {size: 1200}}":  "file-unknown-key",
		"regoin: eu-north-1":               "no Go file",
		"kubectl get pods":                 "no Go file",
		"cluster.Frobnicate(NAME, bucket)": "no Go file",
	} {
		assert.ErrorContains(t, judge(snippet), complaint, snippet)
	}
}

// readSetting has the cluster file's reader take the value at any one of the paths, in a file of any one kind. The keys
// that it needs beside it are the sentence's to name.
func readSetting(paths []string, value string) error {
	var refusals []error
	for _, path := range paths {
		text := value
		for _, key := range slices.Backward(strings.Split(strings.ReplaceAll(path, "[]", ""), ".")) {
			text = fmt.Sprintf("{%s: %s}", key, text)
		}
		for _, start := range []string{"{", "{kind: batch, ", "{kind: parallelcluster, ", "{kind: hyperpod, "} {
			_, err := clusterfile.Parse("snippet", []byte(start+text[1:]))
			var refusal *clusterfile.Error
			if !errors.As(err, &refusal) {
				return err
			}
			if !slices.ContainsFunc(refusal.Problems, isUnreadable) {
				return nil
			}
			refusals = append(refusals, refusal)
		}
	}
	return errors.Join(refusals...)
}

func isUnreadable(problem clusterfile.Problem) bool {
	return strings.HasPrefix(problem.Rule, "file-") && problem.Rule != "file-missing-key"
}

var placeholder = regexp.MustCompile(`\b[A-Z]{4,}\b`)

// findQuotation looks for the text in compiled code. A word in capitals stands for any word.
func findQuotation(code []string, text string) error {
	pattern := regexp.MustCompile(placeholder.ReplaceAllLiteralString(regexp.QuoteMeta(text), `\S+`))
	if !slices.ContainsFunc(code, pattern.MatchString) {
		return errors.New("it is no command and no setting, and no Go file has it")
	}
	return nil
}

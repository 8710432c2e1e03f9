//go:build acceptance

package lab_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// docsSamples fills in the words that a reader would replace, and takes whatever is optional.
var docsSamples = strings.NewReplacer(
	"[", "", "]", "", "NODE...", "llama-0", "PATH...", ".ci",
	"ADDRESS", "192.0.2.1", "COMMAND", "date", "FILE", "llama.yaml", "FILTER", "p5", "FOLDER", "cluster",
	"HOSTS", "hosts.txt", " ID", " i-0123456789abcdef0", "NAME", "llama", "NODE", "llama-0",
	"RULE", "batch-no-spot", "SHELL", "bash", "TYPE", "p5.48xlarge", "USER", "ubuntu",
)

// docsNaming matches a command that is named and given nothing to work on, as in "see `cdk deploy --tags`".
var docsNaming = regexp.MustCompile(`^(?:aws [\w-]+|cdk|go|pcluster|trainyard) [a-z-]+(?: --[a-z-]+)*(?: help)?$`)

// docsWantsArguments is how argparse and our CLI answer a known command that lacks only its arguments.
var docsWantsArguments = regexp.MustCompile(`arguments are required|arg\(s\)|give one cluster`)

// sentence judges a command that stands in a sentence or a table.
func (r *docsReader) sentence(text string) error {
	text = docsSamples.Replace(text)
	if _, judged := r.sentences[text]; !judged {
		r.dir = r.start
		switch {
		case docsNaming.MatchString(text):
			r.sentences[text] = r.named(strings.Fields(strings.TrimSuffix(text, " help")))
		case strings.HasPrefix(text, "cdk "): // Sentences leave the file out.
			r.sentences[text] = r.script(text + " -c cluster=llama.yaml")
		case strings.HasPrefix(text, "ansible-playbook "): // The page's first commands wrote the folder.
			r.sentences[text] = r.script("cd cluster; " + text)
		default:
			r.sentences[text] = r.script(text)
		}
	}
	return r.sentences[text]
}

// named has the program confirm that it has a command, and the options named with it.
func (r *docsReader) named(words []string) error {
	switch words[0] {
	case "cdk":
		return r.cdkArguments(words[1:])
	case "go":
		return r.succeed("go", append([]string{"help"}, words[1:]...)...)
	case "aws", "pcluster":
		// argparse misses the required arguments before it minds an unknown option.
		if option := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); option > 0 {
			return fmt.Errorf("write the whole command, or leave %s out", words[option])
		}
	}
	if err := r.command(nil, words); err != nil && !docsWantsArguments.MatchString(err.Error()) {
		return err
	}
	return nil
}

// option checks that a command of ours has the option.
func (r *docsReader) option(text string) error {
	name, _, _ := strings.Cut(text, " ")
	if !slices.ContainsFunc(r.ourCommands, func(command string) bool { return strings.HasSuffix(command, " "+name) }) {
		return fmt.Errorf("no command of ours has the option %s", name)
	}
	return nil
}

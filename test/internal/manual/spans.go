package manual

import (
	"regexp"
	"slices"
	"strings"
)

// programs are the first words that make a span a command. A command of any other program counts as a quotation, and
// fails for want of a source.
var programs = []string{
	"trainyard", "trainyard-node", "aws", "cdk", "npx", "pcluster", "go", "test/run-acceptance", ".ci/lint", ".ci/release",
	"ssh", "ansible-playbook", "sudo", "time", "bash", "id", "journalctl", "fi_info",
}

var (
	assignment = regexp.MustCompile(`^[A-Z_]+=`)
	subcommand = regexp.MustCompile(`^[a-z-]+$`)
)

// Snippets is the code within a page's sentences and tables, without the lone words, which are names.
type Snippets struct {
	Commands []string
	// Options are those of our own programs, each with its value.
	Options []string
	// Other holds keys of the cluster file with their values, and quotations from the code.
	Other []string
}

// Snippets sorts the page's spans by what can judge them.
func (p Page) Snippets() (s Snippets) {
	for _, span := range slices.Compact(slices.Sorted(slices.Values(p.Spans))) {
		first, _, isPhrase := strings.Cut(span, " ")
		switch {
		case !isPhrase:
		case slices.Contains(programs, first) || assignment.MatchString(first):
			s.Commands = append(s.Commands, span)
		case p.Path == "docs/cli.md" && subcommand.MatchString(first):
			s.Commands = append(s.Commands, "trainyard "+span)
		case strings.HasPrefix(first, "--"):
			s.Options = append(s.Options, span)
		default:
			s.Other = append(s.Other, span)
		}
	}
	return s
}

package manual

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trainyard-cdk/trainyard/stacks/clusterfile"
)

const checkout = "../../.."

// The shell blocks need the real tools, so test/lab checks them.
func TestBlocks(t *testing.T) {
	code := goFiles(t)
	for _, page := range Pages(t, checkout) {
		for _, block := range page.Blocks {
			switch block.Language {
			case "yaml":
				_, err := clusterfile.Parse("block", []byte(block.Text))
				assert.NoError(t, err, block.Place)
			case "go":
				found := slices.ContainsFunc(code, func(file string) bool { return strings.Contains(file, squeezed(block.Text)) })
				assert.True(t, found, "%s: no Go file has this code", block.Place)
			case "text", "json":
				reading := fmt.Sprintf(`%q).Only(t, %q, %q)`, page.Path, block.Language, block.Heading)
				found := slices.ContainsFunc(code, func(file string) bool { return strings.Contains(file, reading) })
				assert.True(t, found, "%s: no test reads this sample, with manual.Read(t, root, %s", block.Place, reading)
			case "sh":
			default:
				t.Errorf("%s: no test knows the language %q; use yaml, go, sh, json or text", block.Place, block.Language)
			}
		}
	}
}

func TestReadmeHasTheTeamApp(t *testing.T) {
	program, err := os.ReadFile(filepath.Join(checkout, "stacks", "examples", "teamapp", "main.go"))
	require.NoError(t, err)
	_, below, _ := strings.Cut(string(program), "\npackage main\n")
	example := Read(t, checkout, "README.md").Only(t, "go", "")
	assert.Contains(t, []string{string(program), "package main\n" + below}, example)
}

func TestLinks(t *testing.T) {
	pages := Pages(t, checkout)
	for _, page := range pages {
		for _, link := range page.Links {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := page.Path
			if file != "" {
				target = path.Join(path.Dir(page.Path), file)
			}
			_, err := os.Stat(filepath.Join(checkout, target))
			if assert.NoError(t, err, "%s links to %s", page.Path, link) && anchor != "" {
				assert.True(t, slices.Contains(Read(t, checkout, target).Anchors, anchor), "%s links to %s", page.Path, link)
			}
		}
	}
	for _, page := range pages[1:] {
		assert.True(t, slices.Contains(pages[0].Links, page.Path), "README.md does not link to %s", page.Path)
	}
}

var testName = regexp.MustCompile(`^(Test|Benchmark|Fuzz|Example)[A-Z]\w+`)

func TestNamedTestsExist(t *testing.T) {
	code := strings.Join(goFiles(t), "\n")
	for _, page := range Pages(t, checkout) {
		for _, span := range page.Spans {
			if name := testName.FindString(span); name != "" {
				assert.True(t, strings.Contains(code, "func "+name+"("), "%s names %s", page.Path, name)
			}
		}
	}
}

// goFiles returns the squeezed text of each file that go vet compiles in CI.
func goFiles(t *testing.T) (texts []string) {
	files := os.DirFS(checkout)
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "testdata" || entry.Name() == "cdk.out" {
			return cmp.Or(err, fs.SkipDir)
		}
		if path.Ext(name) == ".go" {
			text, err := fs.ReadFile(files, name)
			require.NoError(t, err)
			texts = append(texts, squeezed(string(text)))
		}
		return nil
	}))
	return texts
}

// squeezed drops the indentation that a snippet loses when it leaves its function.
func squeezed(code string) string { return strings.Join(strings.Fields(code), " ") }

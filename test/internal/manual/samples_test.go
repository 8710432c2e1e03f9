package manual

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trainyard-cdk/trainyard/constructs/onprem"
	"github.com/trainyard-cdk/trainyard/stacks/clusterfile"
)

func TestTheSampleProblemsAreTheReadersOwn(t *testing.T) {
	_, err := clusterfile.Parse("llama.yaml",
		[]byte("name: llama\ninstanceType: p5.48xlarge\nnodes: 1,200\nregoin: us-west-2\n"))
	require.Error(t, err)
	assert.Equal(t, Read(t, checkout, "docs/cluster-file.md").Only(t, "text", "Problems"), err.Error()+"\n")
}

func TestTheEditorLineLeadsToTheSchema(t *testing.T) {
	line := Read(t, checkout, "docs/cluster-file.md").Only(t, "text", "Editors")
	_, path, _ := strings.Cut(strings.TrimSpace(line), "$schema=../trainyard/")
	assert.FileExists(t, filepath.Join(checkout, path))
	_, err := clusterfile.Parse("block", []byte(line+"{name: llama, instanceType: p5.48xlarge, nodes: 2}"))
	assert.NoError(t, err)
}

func TestTheSampleHostListIsRead(t *testing.T) {
	text := Read(t, checkout, "docs/on-premises.md").Only(t, "text", "The host list")
	list, err := onprem.ParseHosts("hosts.txt", []byte(text), "")
	require.NoError(t, err)
	assert.Len(t, list.Machines, 7)
	assert.Empty(t, list.Warnings)
}

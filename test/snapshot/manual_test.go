package snapshot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trainyard-cdk/trainyard/test/internal/manual"
	"github.com/trainyard-cdk/trainyard/test/snapshot"
)

func oneNode(t *testing.T, launchData string) map[string]any {
	t.Helper()
	return fromYaml(t, fmt.Sprintf(`Resources:
  Template: {Type: AWS::EC2::LaunchTemplate, Properties: {LaunchTemplateData: {%s}}}
  Node0:
    Type: AWS::EC2::Instance
    Properties: {LaunchTemplate: {Version: {Fn::GetAtt: [Template, LatestVersionNumber]}}}`, launchData))
}

func TestTheManualShowsARealDiff(t *testing.T) {
	path, template := newSnapshotPath(t, ""), oneNode(t, "InstanceType: p5.48xlarge")
	require.True(t, snapshot.Match(t, path, template))
	assert.Contains(t, matchFailure(t, path, oneNode(t, "InstanceType: p5en.48xlarge")),
		manual.Read(t, "../..", "docs/snapshot-testing.md").Only(t, "text", "Snapshots"))
}

func TestTheManualShowsARealCause(t *testing.T) {
	before := snapshot.Stacks{"llama": oneNode(t, "ImageId: ami-1")}
	after := snapshot.Stacks{"llama": oneNode(t, "ImageId: ami-2")}
	changes, err := snapshot.Changes(before, after)
	require.NoError(t, err)
	require.Len(t, changes, 1)
	wrapped := manual.Read(t, "../..", "docs/snapshot-testing.md").Only(t, "text", "Safe changes")
	assert.Equal(t, strings.Join(strings.Fields(wrapped), " "), changes[0].String())
}

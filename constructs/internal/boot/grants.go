package boot

import (
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/trainyard-cdk/trainyard/constructs/internal/cdkutil"
	"github.com/trainyard-cdk/trainyard/constructs/internal/node"
)

// permission is one policy statement. Its conditions go from operator to key to value.
type permission struct {
	actions    []string
	resources  []string
	conditions map[string]any
	// wildcard says why a resource has a *.
	wildcard string
}

// Grant allows exactly the AWS calls that the scripts make with these settings. Storage grants its own.
func (b *Boot) Grant(grantee awsiam.IGrantable) {
	cdkutil.AllowAssetDecrypt(grantee, b.bucketArn(), b.assetsArn())
	for _, p := range b.permissions() {
		added := cdkutil.AllowWildcard(grantee, p.wildcard, p.actions, p.resources, p.conditions)
		if added.PolicyDependable != nil {
			// Depending on a construct means depending on its resources, so the pointer carries the wait.
			b.pointer.AddDependency(added.PolicyDependable)
		}
	}
}

func (b *Boot) bucketArn() string { return "arn:" + *awscdk.Aws_PARTITION() + ":s3:::" + b.bucket }

func (b *Boot) assetsArn() string { return b.bucketArn() + "/" + b.assetPattern }

func (b *Boot) permissions() []permission {
	s := b.settings
	var parameters []string
	for _, name := range []string{b.pointerName, s.ClusterKeyParameter, s.HostKeyParameter} {
		if name != "" {
			parameters = append(parameters, cdkutil.Arn("ssm", "parameter/"+strings.TrimPrefix(name, "/")))
		}
	}
	all := []permission{
		{actions: []string{"ssm:GetParameter"}, resources: parameters},
		{actions: []string{"s3:GetObject"}, resources: []string{b.assetsArn()}, wildcard: cdkutil.OwnScripts},
	}
	if s.LogGroup != "" {
		all = append(all, permission{
			actions:   []string{"logs:CreateLogStream", "logs:PutLogEvents"},
			resources: []string{cdkutil.Arn("logs", "log-group:"+s.LogGroup+":*")},
			wildcard:  "Each node makes a stream of its own in the one log group.",
		})
	}
	if s.Platform == node.Ec2 {
		all = append(all, ec2Permissions(s)...)
	}
	return all
}

func ec2Permissions(s node.Settings) []permission {
	instances := []string{cdkutil.Arn("ec2", "instance/*")}
	inCluster := map[string]any{"aws:ResourceTag/" + node.ClusterTag: s.ClusterId}
	describe := []string{"ec2:DescribeInstances"}
	if s.CheckpointCommand != "" && s.CapacityBlock != "" {
		describe = append(describe, "ec2:DescribeCapacityReservations")
	}
	all := []permission{
		{actions: describe, resources: []string{"*"}, wildcard: cdkutil.DescribeTakesNoResource},
		{actions: []string{"ec2:CreateTags"}, resources: instances, conditions: map[string]any{
			"StringEquals":              inCluster,
			"ForAllValues:StringEquals": map[string]any{"aws:TagKeys": []string{node.StatusTag}},
		}, wildcard: cdkutil.LimitedByTag},
	}
	if s.GateSeconds > 0 {
		all = append(all, permission{
			actions: []string{"cloudformation:SignalResource"}, resources: []string{*awscdk.Aws_STACK_ID()},
		})
	}
	if s.IdleMinutes > 0 {
		all = append(all, permission{
			actions: []string{"ec2:StopInstances"}, resources: instances,
			conditions: map[string]any{"StringEquals": inCluster}, wildcard: cdkutil.LimitedByTag,
		})
	}
	return all
}

// keyPattern leaves the digest open, so the policy is the same before, during and after an update or its rollback.
func keyPattern(key, digest string) string {
	if stem, _, found := strings.Cut(key, digest); found {
		return stem + "*"
	}
	// A synthesizer that picks its own keys, or hides them behind a token.
	return "*"
}

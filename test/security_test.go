package test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trainyard-cdk/trainyard/constructs/batch"
	"github.com/trainyard-cdk/trainyard/constructs/compute"
	"github.com/trainyard-cdk/trainyard/constructs/hyperpod"
	"github.com/trainyard-cdk/trainyard/constructs/network"
	"github.com/trainyard-cdk/trainyard/constructs/pcluster"
	"github.com/trainyard-cdk/trainyard/constructs/storage"
	"github.com/trainyard-cdk/trainyard/stacks"
	"github.com/trainyard-cdk/trainyard/stacks/clusterfile"
	"github.com/trainyard-cdk/trainyard/stacks/examples"
	"github.com/trainyard-cdk/trainyard/test/internal/cdkflags"
	"github.com/trainyard-cdk/trainyard/test/internal/manual"
)

// nagged is an app's templates by stack name, and cdk-nag's findings as "construct path: rule[finding]".
type nagged struct {
	templates map[string]template
	findings  []string
}

var nagRule = regexp.MustCompile(`(AwsSolutions-\w+(\[.*?\])?|CdkNagValidationFailure\[.*?\]): `)

func runNag(t *testing.T, app awscdk.App) nagged {
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(&cdknag.NagPackProps{Reports: jsii.Bool(false)}), nil)
	result := nagged{templates: map[string]template{}}
	for _, stack := range *app.Synth(nil).Stacks() {
		result.templates[*stack.StackName()] = readTemplate(t, stack)
		for _, note := range annotations(t, stack) {
			match := nagRule.FindStringSubmatch(fmt.Sprint(note.Data))
			if match != nil && (note.Type == "aws:cdk:error" || note.Type == "aws:cdk:warning") {
				result.findings = append(result.findings, note.Path+": "+match[1])
			}
		}
	}
	return result
}

// assertNarrow checks that each exception is on one resource, names its finding where a rule has several, and says why.
func (n nagged) assertNarrow(t *testing.T) {
	count := 0
	for name, stack := range n.templates {
		var whole map[string]any
		require.NoError(t, json.Unmarshal(stack.text, &whole))
		assert.Nil(t, dig(whole, "Metadata", "cdk_nag"), "%s has an exception for the whole stack", name)
		for id, resource := range stack.Resources {
			exceptions, _ := dig(resource.Metadata, "cdk_nag", "rules_to_suppress").([]any)
			for _, exception := range exceptions {
				count++
				assert.GreaterOrEqual(t, len(strings.Fields(flatten(dig(exception, "reason")))), 5, "%s/%s", name, id)
				if strings.HasPrefix(flatten(dig(exception, "id")), "AwsSolutions-IAM") {
					assert.IsType(t, "", dig(exception, "applies_to", 0), "%s/%s: %v", name, id, exception)
				}
			}
		}
	}
	assert.NotZero(t, count)
}

func TestNagPassesEveryExample(t *testing.T) {
	files, err := examples.All()
	require.NoError(t, err)
	app := newQuickApp(t)
	for _, file := range files {
		stacks.New(app, file)
	}
	result := runNag(t, app)
	assert.Empty(t, result.findings)
	result.assertNarrow(t)
}

const (
	customerKey = "arn:aws:kms:us-west-2:123456789012:key/11111111-2222-3333-4444-555555555555"
	boundary    = "arn:aws:iam::123456789012:policy/boundary"
)

// keyPaths says where each type that stores data names its key.
var keyPaths = map[string][]any{
	"AWS::EC2::LaunchTemplate": {"LaunchTemplateData", "BlockDeviceMappings", 0, "Ebs", "KmsKeyId"},
	"AWS::FSx::FileSystem":     {"KmsKeyId"},
	"AWS::EFS::FileSystem":     {"KmsKeyId"},
	"AWS::Logs::LogGroup":      {"KmsKeyId"},
	"AWS::Scheduler::Schedule": {"KmsKeyArn"},
	"AWS::ECR::Repository":     {"EncryptionConfiguration", "KmsKey"},
	"AWS::SageMaker::Cluster":  {"InstanceGroups", 0, "InstanceStorageConfigs", 0, "EbsVolumeConfig", "VolumeKmsKeyId"},
}

var boundaryPaths = map[string][]any{
	"AWS::IAM::Role":          {"PermissionsBoundary"},
	"Custom::PclusterCluster": {"ClusterConfiguration", "Iam", "PermissionsBoundary"},
}

func TestKeyAndBoundaryApplyThroughout(t *testing.T) {
	app := newApp(t)
	paths, err := filepath.Glob("testdata/locked-down/*.yaml")
	require.NoError(t, err)
	for _, path := range paths {
		file, err := clusterfile.Load(path)
		require.NoError(t, err)
		stacks.New(app, file)
	}
	result := runNag(t, app)
	assert.Empty(t, result.findings)
	result.assertNarrow(t)

	seen := map[string]bool{}
	for name, stack := range result.templates {
		for id, resource := range stack.Resources {
			seen[resource.Type] = true
			if path, ok := keyPaths[resource.Type]; ok {
				assert.Equal(t, customerKey, dig(resource.Properties, path...), "%s/%s", name, id)
			}
			if path, ok := boundaryPaths[resource.Type]; ok {
				assert.Equal(t, boundary, dig(resource.Properties, path...), "%s/%s", name, id)
			}
		}
	}
	for _, paths := range []map[string][]any{keyPaths, boundaryPaths} {
		for resourceType := range paths {
			assert.True(t, seen[resourceType], "no %s was checked", resourceType)
		}
	}
}

func newImportersCluster(t *testing.T, key func(awscdk.Stack) awskms.IKey) (awscdk.App, *compute.TrainingCluster) {
	app := newQuickApp(t)
	stack := awscdk.NewStack(app, jsii.String("Team"), nil)
	props := &compute.TrainingClusterProps{InstanceType: "p5.48xlarge", Nodes: 2, GrowRoot: true}
	if key != nil {
		props.KmsKey = key(stack)
	}
	props.Network = network.NewTrainingVpc(stack, "Vpc",
		&network.TrainingVpcProps{Zone: "us-west-2b", FlowLogs: key != nil, KmsKey: props.KmsKey})
	return app, compute.NewTrainingCluster(stack, "Llama", props)
}

func TestNagStillReportsWhatTheImporterAdds(t *testing.T) {
	app, cluster := newImportersCluster(t, nil)
	allow := func(action, resource string) {
		cluster.GrantPrincipal().AddToPrincipalPolicy(awsiam.NewPolicyStatement(
			&awsiam.PolicyStatementProps{Actions: jsii.Strings(action), Resources: jsii.Strings(resource)}))
	}
	allow("s3:GetObject", "*")
	allow("sqs:*", "arn:aws:sqs:us-west-2:123456789012:jobs")
	// Our own action and resource, without our condition.
	allow("ec2:ModifyVolume", fmt.Sprintf("arn:%s:ec2:%s:%s:volume/*",
		*awscdk.Aws_PARTITION(), *awscdk.Aws_REGION(), *awscdk.Aws_ACCOUNT_ID()))
	allow("s3:GetObject", "arn:aws:s3:::accepted/*")
	cdknag.NagSuppressions_AddResourceSuppressions(cluster.Role(), &[]*cdknag.NagPackSuppression{{
		Id: jsii.String("AwsSolutions-IAM5"), Reason: jsii.String("The importer's own exception."),
		AppliesTo: &[]any{"Resource::arn:aws:s3:::accepted/*"},
	}}, jsii.Bool(true))
	awsec2.NewCfnInstance(awscdk.Stack_Of(cluster), jsii.String("Own"),
		&awsec2.CfnInstanceProps{ImageId: jsii.String("ami-0123456789abcdef0"),
			LaunchTemplate: cluster.Instances()[0].LaunchTemplate()})

	const policy = "/Team/Llama/Role/DefaultPolicy/Resource: AwsSolutions-IAM5"
	assert.ElementsMatch(t, []string{
		policy + "[Resource::*]",
		policy + "[Action::sqs:*]",
		policy + "[Resource::arn:<AWS::Partition>:ec2:<AWS::Region>:<AWS::AccountId>:volume/*]",
		"/Team/Own: AwsSolutions-EC28",
		"/Team/Own: AwsSolutions-EC29",
	}, runNag(t, app).findings)
}

func TestImportersOwnKeyAdmitsCloudWatchLogs(t *testing.T) {
	app, _ := newImportersCluster(t, func(stack awscdk.Stack) awskms.IKey {
		return awskms.NewKey(stack, jsii.String("Key"), &awskms.KeyProps{EnableKeyRotation: jsii.Bool(true)})
	})
	result := runNag(t, app)
	assert.Empty(t, result.findings)
	stack := result.templates["Team"]
	require.Len(t, stack.ids("AWS::Logs::LogGroup"), 2)
	statements, _ := dig(stack.only(t, "AWS::KMS::Key").Properties, "KeyPolicy", "Statement").([]any)
	index := slices.IndexFunc(statements, func(statement any) bool {
		return flatten(dig(statement, "Principal", "Service")) == "logs.<AWS::Region>.amazonaws.com"
	})
	require.GreaterOrEqual(t, index, 0, toJson(statements))

	// The manual gives the same statement, for keys outside the app.
	var documented map[string]any
	sample := manual.Read(t, "..", "docs/security.md").Only(t, "json", "Your own key and boundary")
	require.NoError(t, json.Unmarshal([]byte(sample), &documented))
	deployed := strings.NewReplacer(
		"<AWS::Partition>", "aws", "<AWS::Region>", "us-west-2", "<AWS::AccountId>", "123456789012")
	assert.ElementsMatch(t, documented["Action"], dig(statements[index], "Action"))
	for _, path := range [][]any{
		{"Effect"}, {"Principal", "Service"}, {"Resource"}, {"Condition", "ArnLike", "kms:EncryptionContext:aws:logs:arn"},
	} {
		assert.Equal(t, dig(documented, path...), deployed.Replace(flatten(dig(statements[index], path...))))
	}
}

func TestNagPassesAnImportersApp(t *testing.T) {
	check := func(app awscdk.App) {
		data, team := awscdk.NewStack(app, jsii.String("Data"), nil), awscdk.NewStack(app, jsii.String("Team"), nil)
		vpc := network.NewTrainingVpc(data, "Vpc", &network.TrainingVpcProps{Zone: "usw2-az2"})
		bucket := awss3.NewBucket(data, jsii.String("Bucket"),
			&awss3.BucketProps{EnforceSSL: jsii.Bool(true), ServerAccessLogsPrefix: jsii.String("logs/")})
		mounts := []storage.Mount{storage.NewS3Mount(data, "Mount", &storage.S3MountProps{Bucket: bucket})}
		const instanceType = "p4d.24xlarge"
		compute.NewTrainingCluster(team, "Ec2",
			&compute.TrainingClusterProps{Network: vpc, InstanceType: instanceType, Nodes: 2, Storage: mounts})
		queue := batch.NewTrainingQueue(team, "Queue",
			&batch.TrainingQueueProps{Network: vpc, InstanceType: instanceType, Nodes: 2, Storage: mounts})
		batch.NewBatchMultinodeJob(team, "Job", &batch.BatchMultinodeJobProps{Queue: queue})
		pcluster.NewParallelCluster(team, "Slurm",
			&pcluster.ParallelClusterProps{Network: vpc, InstanceType: instanceType, Nodes: 2, Storage: mounts})
		hyperpod.NewHyperPodCluster(team, "HyperPod",
			&hyperpod.HyperPodClusterProps{Network: vpc, InstanceType: instanceType, Nodes: 2, Storage: mounts})
		result := runNag(t, app)
		assert.Empty(t, result.findings)
		result.assertNarrow(t)
	}
	plain := newQuickApp(t)
	check(plain)
	flags := cdkflags.Recommended(t, *plain.Outdir())
	check(awscdk.NewApp(&awscdk.AppProps{Outdir: jsii.String(t.TempDir()), Context: &flags}))
}

func TestNodesCarryNoExceptionsWithoutNag(t *testing.T) {
	_, cluster := newImportersCluster(t, nil)
	stack := synthUnvalidated(t, awscdk.Stack_Of(cluster))
	require.Len(t, stack.ids("AWS::EC2::Instance"), 2)
	for _, id := range stack.ids("AWS::EC2::Instance") {
		assert.Empty(t, stack.Resources[id].Metadata)
	}
}

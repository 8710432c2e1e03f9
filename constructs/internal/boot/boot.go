// Package boot delivers the node scripts and their settings to machines, in a way that lets both change without
// replacing any machine.
package boot

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/trainyard-cdk/trainyard/constructs/internal/cdkutil"
	"github.com/trainyard-cdk/trainyard/constructs/internal/node"
)

// pointerLimit is the size of a standard Parameter Store value.
const pointerLimit = 4096

// Props configures a Boot.
type Props struct {
	// Settings may hold tokens in any string. None may refer to a machine that boots from them.
	Settings node.Settings
	// Grantee is the machines' role. Leave it out to call Grant later.
	Grantee awsiam.IGrantable
}

// Boot is a file asset with the scripts and settings, and a Parameter Store entry, the pointer, that names the asset
// and holds the deploy-time values. Machines should depend on it: that covers the pointer and the grants.
//
// The pointer is free and is deleted with the stack. The asset stays in the CDK's bootstrap bucket.
type Boot struct {
	constructs.Construct

	settings    node.Settings
	pointer     constructs.Node
	pointerName string
	bucket      string
	// assetPattern matches the keys of this construct's past, present and future assets.
	assetPattern string
}

// New adds the asset and the pointer. It panics if the settings hold more deploy-time values than the pointer can.
func New(scope constructs.Construct, id string, props *Props) *Boot {
	bundle, err := node.NewBundle(props.Settings)
	if err != nil {
		panic(err)
	}
	b := &Boot{settings: props.Settings}
	constructs.NewConstruct_Override(b, scope, &id)

	own := (*b.Node().Addr())[2:14]
	b.pointerName = "/trainyard/" + *awscdk.Aws_STACK_NAME() + "/" + own
	// The key's stem is what lets the grant cover this cluster's assets and no others.
	key := "trainyard-" + own + "-" + bundle.Digest + ".zip"
	location := cdkutil.PublishFile(b, key, "Node scripts and settings", bundle.Asset)
	b.bucket = *location.BucketName
	b.assetPattern = keyPattern(*location.ObjectKey, bundle.Digest)

	value := bundle.Pointer(b.bucket, *location.ObjectKey)
	if size := node.PointerBytes(value); size > pointerLimit {
		panic(fmt.Errorf("%s: the nodes' settings hold %d deploy-time values, about %d bytes, and only %d bytes fit; "+
			"use fewer mounts, or put plain text in env and boot commands",
			*scope.Node().Path(), len(bundle.Tokens), size, pointerLimit))
	}
	b.pointer = awsssm.NewCfnParameter(b, jsii.String("Pointer"), &awsssm.CfnParameterProps{
		Name:        &b.pointerName,
		Description: jsii.String("Leads Trainyard nodes to their current scripts and settings"),
		Type:        jsii.String("String"),
		Value:       &value,
	}).Node()
	if props.Grantee != nil {
		b.Grant(props.Grantee)
	}
	return b
}

// Loader returns the script that boots a machine: EC2 user data, or a text/x-shellscript part of it. No setting
// changes it.
func (b *Boot) Loader() *string {
	return jsii.String(node.Loader(b.LoaderArgs()...))
}

// LoaderArgs returns the arguments to run node.Loader() with, for schedulers that take a script and its arguments.
func (b *Boot) LoaderArgs() []string {
	args := []string{*awscdk.Aws_REGION(), *awscdk.Aws_URL_SUFFIX(), b.pointerName}
	if b.settings.Platform == node.Ec2 {
		args = append(args, *awscdk.Aws_STACK_NAME())
	}
	return args
}

package cdkutil

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
)

// Reasons that several constructs give for a wildcard.
const (
	DescribeTakesNoResource = "These Describe actions cannot be limited to resources."
	OwnScripts              = "It matches only the versions of this cluster's own scripts."
	LimitedByTag            = "The IDs are made after the policy, so a condition limits it to this cluster's tag."
)

// AllowWildcard is Allow for a statement with a * in an action or a resource. cdk-nag is given the reason.
func AllowWildcard(grantee awsiam.IGrantable, reason string, actions, resources []string,
	conditions map[string]any,
) *awsiam.AddToPrincipalPolicyResult {
	principal := grantee.GrantPrincipal()
	added := principal.AddToPrincipalPolicy(newStatement(actions, resources, conditions))
	// The reason travels as the Sid of a statement that no policy gets.
	explained := map[string]any{"Sid": reason, "Effect": "Allow", "Action": actions, "Resource": resources}
	if conditions != nil {
		explained["Condition"] = conditions
	}
	if role, ok := principal.(constructs.IConstruct); ok {
		explainWildcard(role, explained)
	} else if policy, ok := added.PolicyDependable.(constructs.IConstruct); ok {
		explainWildcard(policy, explained)
	}
	return added
}

// explainWildcard gives cdk-nag the reason for a statement that is in a policy at or below holder.
func explainWildcard(holder constructs.IConstruct, statement any) {
	for _, aspect := range *awscdk.Aspects_Of(holder).All() {
		if known, ok := aspect.(*wildcards); ok {
			known.statements = append(known.statements, statement)
			return
		}
	}
	addAspect(holder, &wildcards{[]any{statement}})
}

// wildcards writes a role's exceptions once its policies are final. cdk-nag has one finding for all the statements on a
// resource, so an exception for our Resource::* would also hide the user's. It is written only if every permission
// behind the finding is one of ours.
type wildcards struct{ statements []any }

// Visit implements awscdk.IAspect.
func (w *wildcards) Visit(construct constructs.IConstruct) {
	policy, ok := construct.(interface {
		awscdk.CfnResource
		PolicyDocument() any
	})
	if !ok {
		return
	}
	stack := awscdk.Stack_Of(policy)
	ours := permissions(stack, map[string]any{"Statement": w.statements})
	reasons := map[string][]string{} // By finding. A permission that is not ours leaves an empty reason.
	for p := range permissions(stack, policy.PolicyDocument()) {
		for _, finding := range []string{"Action::" + p.action, "Resource::" + p.resource} {
			if strings.Contains(finding, "*") {
				reasons[finding] = append(reasons[finding], ours[p])
			}
		}
	}
	for _, finding := range slices.Sorted(maps.Keys(reasons)) {
		if all := slices.Compact(slices.Sorted(slices.Values(reasons[finding]))); all[0] != "" {
			Except(policy, "IAM5", strings.Join(all, " "), finding)
		}
	}
}

// permission is the unit that survives the CDK's merging and splitting of statements.
type permission struct{ action, resource, condition string }

// permissions returns what a policy document allows, each with its statement's Sid.
func permissions(stack awscdk.Stack, document any) map[permission]string {
	all := map[permission]string{}
	resolved, _ := stack.Resolve(document).(map[string]any)
	for _, statement := range asList(resolved["Statement"]) {
		fields, _ := statement.(map[string]any)
		if fields["Effect"] != "Allow" {
			continue
		}
		for _, action := range asList(fields["Action"]) {
			for _, resource := range asList(fields["Resource"]) {
				all[permission{nagText(action), nagText(resource), nagText(fields["Condition"])}], _ = fields["Sid"].(string)
			}
		}
	}
	return all
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// nagText spells a resolved value as cdk-nag does in a finding.
func nagText(value any) string {
	if text, ok := value.(string); ok {
		return strings.NewReplacer("${", "<", "}", ">").Replace(text)
	}
	function, _ := value.(map[string]any)
	for name, argument := range function {
		switch arguments := asList(argument); name {
		case "Ref":
			return "<" + nagText(argument) + ">"
		case "Fn::Sub", "Fn::ImportValue":
			return nagText(argument)
		case "Fn::GetAtt":
			return fmt.Sprintf("<%s.%s>", arguments...)
		case "Fn::Join":
			var parts []string
			for _, part := range asList(arguments[1]) {
				parts = append(parts, nagText(part))
			}
			return strings.Join(parts, fmt.Sprint(arguments[0]))
		}
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}

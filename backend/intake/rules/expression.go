package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/sideboard/sideboard/internal/rank"
)

const (
	maxExpressionLength = 2048
	// maxCost is in CEL's units, of about one operation each.
	maxCost = 20_000
)

// unbounded names the functions whose result can be the product of their arguments' sizes.
// CEL charges for a call after making it, so the cost limit would come too late.
var unbounded = []string{"replace", "join", "format"}

// environment is built on first use, so that a sidecar never pays for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("data", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("source", cel.StringType),
		cel.Variable("id", cel.StringType),
		cel.Variable("subject", cel.StringType),
		cel.Variable("time", cel.TimestampType),
		cel.Variable("extensions", cel.MapType(cel.StringType, cel.StringType)),
		cel.OptionalTypes(),
		ext.Strings(),
		ext.Math(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxExpressionLength),
		cel.ParserRecursionLimit(50),
		cel.RegexProgramSizeLimit(300),
		cel.ASTValidators(
			cel.ValidateDurationLiterals(),
			cel.ValidateTimestampLiterals(),
			cel.ValidateRegexLiterals(),
			cel.ValidateComprehensionNestingLimit(2),
		),
	)
})

// kind is what a rule's field must give, and how that becomes a Go value.
type kind[T any] struct {
	name    string
	allowed []types.Kind
	convert func(ref.Val) (T, error)
}

// expression is one compiled field of a rule. One that was left out gives its default.
type expression[T any] struct {
	field   string
	program cel.Program
	convert func(ref.Val) (T, error)
	absent  T
}

func (e *expression[T]) compile(field, text string, k kind[T]) error {
	if text == "" {
		return nil
	}
	program, err := plan(text, k.name, k.allowed)
	if err != nil {
		return rank.Malformed.At(field, "does not compile: %v", err)
	}
	e.field, e.program, e.convert = field, program, k.convert
	return nil
}

func plan(text, want string, allowed []types.Kind) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, describe(issues.Errors()[0])
	}
	if got := checked.OutputType(); got.Kind() != types.DynKind && !slices.Contains(allowed, got.Kind()) {
		return nil, fmt.Errorf("it gives %s, not %s", got, want)
	}
	root := ast.NavigateAST(checked.NativeRep())
	for _, name := range unbounded {
		if len(ast.MatchDescendants(root, ast.FunctionMatcher(name))) > 0 {
			return nil, fmt.Errorf("%s() is not available, because its cost has no bound", name)
		}
	}
	estimate, err := env.EstimateCost(checked, unknownSizes{})
	if err != nil {
		return nil, err
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	// Counting cost is slower than the arithmetic it counts, so only an expression that could
	// pass the limit is counted.
	if estimate.Max > maxCost {
		options = append(options, cel.CostLimit(maxCost))
	}
	return env.Program(checked, options...)
}

func describe(issue *cel.Error) error {
	message := strings.TrimSuffix(issue.Message, " (in container '')")
	if strings.HasPrefix(message, "undeclared reference") {
		message += "; the variables are data, source, id, subject, time and extensions"
	}
	if column := issue.Location.Column(); column >= 0 {
		return fmt.Errorf("at column %d: %s", column+1, message)
	}
	return errors.New(message)
}

func (e *expression[T]) eval(in *Input) (T, error) {
	if e.program == nil {
		return e.absent, nil
	}
	out, _, err := e.program.Eval(in)
	if err != nil {
		return e.absent, rank.RuleFailed.At(e.field, "failed: %.200s%s", err, cure(err))
	}
	value, err := e.convert(out)
	if err != nil {
		return e.absent, rank.RuleFailed.At(e.field, "failed: %v", err)
	}
	return value, nil
}

// cure explains CEL's two commonest errors, which it gives no type.
func cure(err error) string {
	switch {
	case strings.HasPrefix(err.Error(), "no such overload"):
		return "; the types differ, so convert with int(), double() or string()"
	case strings.HasPrefix(err.Error(), "no such key"):
		return "; test a field that may be absent with has()"
	}
	return ""
}

// unknownSizes tells the estimator nothing, so that it assumes the worst of every event.
type unknownSizes struct{}

func (unknownSizes) EstimateSize(cost.AstNode) *cost.SizeEstimate { return nil }

func (unknownSizes) EstimateCallCost(string, string, *cost.AstNode, []cost.AstNode) *cost.CallEstimate {
	return nil
}

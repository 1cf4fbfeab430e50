package rules

import (
	"fmt"
	"math"
	"reflect"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/types/known/structpb"
)

var (
	conditionKind = kind[bool]{"true or false", []types.Kind{types.BoolKind}, toBool}
	idKind        = kind[string]{"a string or an integer", []types.Kind{types.StringKind, types.IntKind, types.UintKind}, toID}
	scoreKind     = kind[int64]{"an integer; round with int()", []types.Kind{types.IntKind, types.UintKind}, toScore}
	metaKind      = kind[string]{"a map", []types.Kind{types.MapKind}, toMeta}
)

func toBool(value ref.Val) (bool, error) {
	if b, ok := value.(types.Bool); ok {
		return bool(b), nil
	}
	return false, fmt.Errorf("%s is not true or false", show(value))
}

// toID refuses every double: 7.65612e16 is an id that has already lost its last digits.
func toID(value ref.Val) (string, error) {
	switch v := value.(type) {
	case types.String:
		return string(v), nil
	case types.Int:
		return strconv.FormatInt(int64(v), 10), nil
	case types.Uint:
		return strconv.FormatUint(uint64(v), 10), nil
	}
	return "", fmt.Errorf("%s is not a string or a 64-bit integer", show(value))
}

// toScore never rounds.
func toScore(value ref.Val) (int64, error) {
	switch v := value.(type) {
	case types.Int:
		return int64(v), nil
	case types.Uint:
		if v <= math.MaxInt64 {
			return int64(v), nil
		}
	case types.Double:
		if f := float64(v); f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return int64(f), nil
		}
	case types.String:
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return n, nil
		}
	}
	return 0, fmt.Errorf("%s is not exactly a 64-bit integer", show(value))
}

// toMeta uses CEL's mapping to JSON, which writes an integer past 2^53 as a string.
func toMeta(value ref.Val) (string, error) {
	meta, ok := value.(traits.Mapper)
	if !ok {
		return "", fmt.Errorf("%s is not a map", show(value))
	}
	// A map of lists that each repeat the event is cheap to build and huge to write out.
	for fields := meta.Iterator(); fields.HasNext() == types.True; {
		name := fields.Next()
		if _, nested := meta.Get(name).(traits.Iterable); nested {
			return "", fmt.Errorf("%s names a list or a map, but meta's values must be plain", show(name))
		}
	}
	native, err := value.ConvertToNative(reflect.TypeFor[*structpb.Struct]())
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(native.(*structpb.Struct).AsMap(), json.Deterministic(true))
	return string(text), err
}

// show describes a value in an error, briefly.
func show(value ref.Val) string {
	switch v := value.(type) {
	case types.String:
		return fmt.Sprintf("the string %.40q", string(v))
	case types.Int, types.Uint, types.Double, types.Bool:
		return fmt.Sprintf("the %s %v", value.Type().TypeName(), v.Value())
	}
	return "a " + value.Type().TypeName()
}

package main

import (
	"encoding/json"
	"log"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// property is what we read of an OpenAPI schema.
type property struct {
	Properties map[string]property
	Items      *property
	Required   []string
	Enum       []string
	Default    json.RawMessage
	ListType   string   `json:"x-kubernetes-list-type"`
	ListKeys   []string `json:"x-kubernetes-list-map-keys"`
	MapType    string   `json:"x-kubernetes-map-type"`
}

// ownEncoding gives the shape of each struct that writes its own JSON.
var ownEncoding = map[string]string{
	"Quantity":                     "quantity",
	"Time":                         "time",
	"MicroTime":                    "micro-time",
	"IntOrString":                  "int-or-string",
	"RawExtension":                 "any",
	"FieldsV1":                     "any",
	"JSON":                         "any",
	"JSONSchemaPropsOrArray":       "either",
	"JSONSchemaPropsOrBool":        "either",
	"JSONSchemaPropsOrStringArray": "either",
}

var scalars = map[reflect.Kind]string{
	reflect.Bool:    "bool",
	reflect.Int32:   "int32",
	reflect.Int64:   "int64",
	reflect.Float64: "float64",
	reflect.String:  "string",
}

type typeTable struct {
	scheme  *runtime.Scheme
	openAPI map[string]property
	heads   map[string]line
	bodies  map[string]string
}

func newTypeTable(scheme *runtime.Scheme) *typeTable {
	return &typeTable{scheme, map[string]property{}, map[string]line{}, map[string]string{}}
}

func (t *typeTable) readOpenAPI(version schema.GroupVersion) {
	type document struct {
		Components struct{ Schemas map[string]property }
	}
	for name, definition := range get[document]("/openapi/v3" + pathOf(version)).Components.Schemas {
		t.openAPI[strings.TrimPrefix(name, "io.k8s.")] = definition
	}
}

func (t *typeTable) addKind(kind schema.GroupVersionKind) {
	object, err := t.scheme.New(kind)
	check(err)
	goType := reflect.TypeOf(object).Elem()
	// The options of exec, proxy and their like are never a body, and OpenAPI leaves them out.
	if _, ok := t.openAPI[nameOf(goType)]; !ok {
		return
	}
	name, word := t.define(goType), "version="+kind.GroupVersion().String()
	if !slices.Contains(t.heads[name], word) {
		t.heads[name] = append(t.heads[name], word)
	}
}

func nameOf(goType reflect.Type) string {
	return strings.ReplaceAll(strings.TrimPrefix(goType.PkgPath(), "k8s.io/"), "/", ".") + "." + goType.Name()
}

// define adds a struct and all that it contains, and returns its name.
func (t *typeTable) define(goType reflect.Type) string {
	name := nameOf(goType)
	if t.heads[name] != nil {
		return name
	}
	shape, encodesItself := ownEncoding[goType.Name()]
	if !encodesItself {
		shape = "object"
	}
	head := line{name, shape}
	head.flag("atomic", t.openAPI[name].MapType == "atomic" || goType.Name() == "RawExtension")
	t.heads[name] = head
	if shape == "object" || shape == "either" {
		fields := t.fields(goType, t.openAPI[name], "")
		slices.Sort(fields)
		t.bodies[name] = strings.Join(fields, "")
	}
	return name
}

// fields flattens embedded structs as JSON does. Protobuf nests them, so their numbers are paths.
func (t *typeTable) fields(goType reflect.Type, parent property, numberPrefix string) (lines []string) {
	for i := range goType.NumField() {
		field := goType.Field(i)
		number := "-"
		if tag := strings.Split(field.Tag.Get("protobuf"), ","); len(tag) > 1 && numberPrefix != "-." {
			number = numberPrefix + tag[1]
		}
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			lines = append(lines, t.fields(field.Type, parent, number+".")...)
			continue
		}
		if name == "" {
			name = field.Name
		}
		words := line{name, number, t.typeOf(field.Type), presence(field.Type, options)}
		words.flag("required", slices.Contains(parent.Required, name))
		describe(&words, field, parent.Properties[name])
		lines = append(lines, "  "+words.String())
	}
	return lines
}

func (t *typeTable) typeOf(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return t.typeOf(goType.Elem())
	case reflect.Struct:
		return t.define(goType)
	case reflect.Map:
		return "map[]" + t.typeOf(goType.Elem())
	case reflect.Slice:
		if goType.Elem().Kind() == reflect.Uint8 {
			return "bytes"
		}
		return "[]" + t.typeOf(goType.Elem())
	}
	name, ok := scalars[goType.Kind()]
	if !ok {
		log.Fatalf("no shape for %v", goType)
	}
	return name
}

// presence says when encoding/json writes a field.
func presence(goType reflect.Type, options string) string {
	omitEmpty := strings.Contains(options, "omitempty")
	switch {
	case goType.Kind() == reflect.Pointer && omitEmpty:
		return "optional"
	case goType.Kind() == reflect.Pointer:
		return "nullable"
	case strings.Contains(options, "omitzero") || omitEmpty && goType.Kind() != reflect.Struct:
		return "nonzero"
	}
	return "always"
}

func describe(words *line, field reflect.StructField, of property) {
	strategies := strings.Split(field.Tag.Get("patchStrategy"), ",")
	mergeKey := field.Tag.Get("patchMergeKey")
	// Without a list type, server-side apply follows the patch strategy.
	if of.ListType == "" && slices.Contains(strategies, "merge") {
		of.ListKeys = strings.Fields(mergeKey)
		if mergeKey == "" {
			of.ListType = "set"
		}
	}
	words.flag("set", of.ListType == "set")
	words.list("keys", of.ListKeys)
	words.flag(of.MapType, of.MapType != "")
	words.list("patch", strategies)
	words.list("merge-key", []string{mergeKey})
	words.flag("default="+string(of.Default), of.Default != nil && string(of.Default) != "{}")
	words.list("enum", of.Enum)

	// Go names the type in its decoding errors.
	goType := field.Type
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	words.flag("go="+goType.String(), goType.PkgPath() != "" && goType.Kind() != reflect.Struct)
}

func (t *typeTable) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.heads)) {
		text.WriteString("\n" + t.heads[name].String() + t.bodies[name])
	}
	return text.String()
}

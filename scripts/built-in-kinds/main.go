// Writes the tables of built-in kinds and their types, in src/api/schema.
//
// Discovery and OpenAPI come from the cluster that kubectl points at, which must have no custom
// resources. What they do not tell (pointers, omitempty, protobuf numbers) comes from the Go types.
//
//	export KUBECONFIG=$(scripts/real-cluster up /tmp/cluster)
//	go run -C scripts/built-in-kinds . ../../src/api/schema
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const banner = "# Written by scripts/built-in-kinds.\n"

// fixedIDs are in the order of the constants of KindId.
var fixedIDs = strings.Fields(`Namespace Node Pod Service Endpoints EndpointSlice ConfigMap Secret
	ServiceAccount PersistentVolume PersistentVolumeClaim StorageClass Deployment ReplicaSet
	StatefulSet DaemonSet ControllerRevision Job CronJob PodDisruptionBudget PriorityClass Lease Event
	CustomResourceDefinition MutatingWebhookConfiguration ValidatingWebhookConfiguration`)

// row is one served version of a kind.
type row struct {
	meta.APIResource
	version      schema.GroupVersion
	subresources []meta.APIResource
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: built-in-kinds DIR")
	}
	scheme := runtime.NewScheme()
	check(stableGroups.AddToScheme(scheme))
	types := newTypeTable(scheme)
	var rows []row
	for _, version := range servedVersions() {
		types.readOpenAPI(version)
		rows = append(rows, discover(version)...)
	}
	for _, row := range rows {
		types.addKind(row.version.WithKind(row.Kind))
		for _, subresource := range row.subresources {
			types.addKind(row.kindOf(subresource))
		}
	}
	types.addKind(schema.GroupVersionKind{Version: "v1", Kind: "DeleteOptions"})
	types.addKind(schema.GroupVersionKind{Version: "v1", Kind: "Status"})
	check(os.WriteFile(filepath.Join(os.Args[1], "kinds.txt"), []byte(banner+kindTable(rows)), 0o644))
	check(os.WriteFile(filepath.Join(os.Args[1], "types.txt"), []byte(banner+types.String()), 0o644))
}

// servedVersions puts the core group first, and each group's preferred version before its others.
func servedVersions() []schema.GroupVersion {
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range get[meta.APIGroupList]("/apis").Groups {
		for _, version := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	return versions
}

func discover(version schema.GroupVersion) []row {
	var rows []row
	resources := get[meta.APIResourceList](pathOf(version)).APIResources
	for _, resource := range resources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		found := row{APIResource: resource, version: version}
		for _, other := range resources {
			if name, ok := strings.CutPrefix(other.Name, resource.Name+"/"); ok {
				other.Name = name
				found.subresources = append(found.subresources, other)
			}
		}
		rows = append(rows, found)
	}
	return rows
}

func (r row) kindOf(subresource meta.APIResource) schema.GroupVersionKind {
	if subresource.Version == "" {
		return r.version.WithKind(subresource.Kind)
	}
	return schema.GroupVersionKind{Group: subresource.Group, Version: subresource.Version, Kind: subresource.Kind}
}

// kindTable lists the stored version of each kind in the order of the ids, then the other versions.
func kindTable(rows []row) string {
	ids := slices.Clone(fixedIDs)
	for _, row := range rows {
		if !slices.Contains(ids, row.Kind) {
			ids = append(ids, row.Kind)
		}
	}
	blocks := make([]string, len(ids))
	for _, row := range rows {
		if id := slices.Index(ids, row.Kind); blocks[id] == "" {
			blocks[id] = row.block(id)
		} else {
			blocks = append(blocks, row.block(id))
		}
	}
	return strings.Join(blocks, "")
}

func (r row) block(id int) string {
	words := line{fmt.Sprint(id), r.version.String(), r.Kind, r.Name, cmp.Or(r.SingularName, strings.ToLower(r.Kind))}
	words.flag("namespaced", r.Namespaced)
	words.list("short", r.ShortNames)
	words.list("categories", r.Categories)
	words.list("verbs", r.Verbs)
	text := "\n" + words.String()
	for _, subresource := range r.subresources {
		kind := r.kindOf(subresource)
		words := line{subresource.Name, kind.GroupVersion().String(), kind.Kind}
		words.list("verbs", subresource.Verbs)
		text += "  " + words.String()
	}
	return text
}

// line is a line of a table: words in fixed places, then flags and key=value pairs.
type line []string

func (l *line) flag(name string, set bool) {
	if set {
		*l = append(*l, name)
	}
}

func (l *line) list(key string, values []string) {
	value := strings.Join(values, ",")
	l.flag(key+"="+value, value != "")
}

func (l line) String() string {
	return strings.Join(l, " ") + "\n"
}

func pathOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}

func get[T any](path string) (answer T) {
	command := exec.Command("kubectl", "get", "--raw", path)
	command.Stderr = os.Stderr
	body, err := command.Output()
	check(err)
	check(json.Unmarshal(body, &answer))
	return answer
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

package state

import (
	"encoding/json"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/juju/errors"
)

// unsorted writes as encoding/json does, but for the order of a map's keys.
var unsorted = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.Deterministic(false))

// encodeRecord refuses one that would not load again as it is, and so would stop every restart.
func encodeRecord(key string, r record) ([]byte, error) {
	if typeOf(kindOf(key)) != reflect.TypeOf(r) {
		return nil, errors.Errorf("%T is not listed as the type of its kind", r)
	}
	// It is stored after every hook, and sorting its relations' members would be half the cost.
	if p, ok := r.(progress); ok {
		return jsonv2.Marshal(&p, unsorted)
	}
	return json.Marshal(r)
}

// decodeRecord turns a stored value back into a record, by the kind in its key.
func decodeRecord(key string, data []byte) (record, error) {
	t := typeOf(kindOf(key))
	if t == nil {
		return nil, errors.Errorf("unknown kind of record %q", kindOf(key))
	}
	r := reflect.New(t)
	err := json.Unmarshal(data, r.Interface())
	return r.Elem().Interface().(record), err
}

// typeOf returns that of a kind of record, or nil.
func typeOf(kind string) reflect.Type {
	switch kind {
	case "absentee":
		return reflect.TypeFor[absentee]()
	case "agent-build":
		return reflect.TypeFor[agentBuild]()
	case "annotations":
		return reflect.TypeFor[Annotations]()
	case "application":
		return reflect.TypeFor[Application]()
	case "bag":
		return reflect.TypeFor[bag]()
	case "block":
		return reflect.TypeFor[Blocks]()
	case "build":
		return reflect.TypeFor[storedBuild]()
	case "charm":
		return reflect.TypeFor[Charm]()
	case "controller":
		return reflect.TypeFor[ControllerInfo]()
	case "credential":
		return reflect.TypeFor[Credential]()
	case "file":
		return reflect.TypeFor[File]()
	case "firewall":
		return reflect.TypeFor[Firewall]()
	case "grant":
		return reflect.TypeFor[Grant]()
	case "leadership":
		return reflect.TypeFor[Leadership]()
	case "ledger":
		return reflect.TypeFor[Resource]()
	case "machine":
		return reflect.TypeFor[Machine]()
	case "member":
		return reflect.TypeFor[Member]()
	case "model":
		return reflect.TypeFor[ModelInfo]()
	case "model-build":
		return reflect.TypeFor[modelBuild]()
	case "model-entry":
		return reflect.TypeFor[ModelEntry]()
	case "operation":
		return reflect.TypeFor[Operation]()
	case "other-clouds":
		return reflect.TypeFor[OtherCloud]()
	case "progress":
		return reflect.TypeFor[progress]()
	case "receipt":
		return reflect.TypeFor[receipt]()
	case "relation":
		return reflect.TypeFor[Relation]()
	case "restoration":
		return reflect.TypeFor[Restoration]()
	case "rollout":
		return reflect.TypeFor[rolloutRecord]()
	case "secret":
		return reflect.TypeFor[secretRecord]()
	case "secret-content":
		return reflect.TypeFor[secretContent]()
	case "secret-reader":
		return reflect.TypeFor[secretReader]()
	case "sequence":
		return reflect.TypeFor[sequence]()
	case "stale-blob":
		return reflect.TypeFor[staleBlob]()
	case "status":
		return reflect.TypeFor[statusRecord]()
	case "storage":
		return reflect.TypeFor[Storage]()
	case "survey":
		return reflect.TypeFor[Survey]()
	case "task":
		return reflect.TypeFor[Task]()
	case "task-line":
		return reflect.TypeFor[taskLine]()
	case "unit":
		return reflect.TypeFor[Unit]()
	case "unit-state":
		return reflect.TypeFor[stateEntry]()
	case "upgrade":
		return reflect.TypeFor[Upgrade]()
	case "user":
		return reflect.TypeFor[User]()
	}
	return nil
}

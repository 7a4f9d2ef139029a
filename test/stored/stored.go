// Package stored holds what the real binary stored in each format, which every later
// commit must open. Its keys and passwords are those of a controller that no longer exists.
//
// A folder has the client's directory, with the files of its local instances, and a
// file for each of the database's collections, with a document on each line. Once a
// format has been released its folder never changes. To write the present one:
//
//	go test ./test/stored -run TestGenerate -generate
package stored

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/state"
)

func connect(cfg state.DBConfig) (*mongo.Database, error) {
	client, err := mongo.Connect(options.Client().SetHosts([]string{cfg.HostPort}).SetDirect(true).SetTLSConfig(cfg.TLS).
		SetAuth(options.Credential{AuthSource: cfg.Name, Username: "reeve", Password: cfg.Password}))
	if err != nil {
		return nil, err
	}
	return client.Database(cfg.Name), nil
}

// A line is MongoDB's extended JSON, but for two things that make it fit to read: binary
// data that is text is {"$text": ...}, and a record's JSON is {"$json": ...}.

func encode(doc bson.Raw) ([]byte, error) {
	extended, err := bson.MarshalExtJSON(doc, true, false)
	var fields map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(extended, &fields)
	}
	for name := range fields {
		if text, ok := doc.Lookup(name).StringValueOK(); ok && name == "json" {
			fields[name] = []byte(`{"$json":` + text + `}`)
		} else if _, data, ok := doc.Lookup(name).BinaryOK(); ok && utf8.Valid(data) {
			fields[name], _ = json.Marshal(map[string]string{"$text": string(data)})
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

func decode(line []byte) (doc bson.M, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return nil, err
	}
	for name, value := range fields {
		var special struct {
			JSON json.RawMessage `json:"$json"`
			Text *string         `json:"$text"`
		}
		if _ = json.Unmarshal(value, &special); special.JSON != nil {
			fields[name], _ = json.Marshal(string(special.JSON))
		} else if special.Text != nil {
			fields[name] = []byte(`{"$binary":{"subType":"00","base64":"` + base64.StdEncoding.EncodeToString([]byte(*special.Text)) + `"}}`)
		}
	}
	if line, err = json.Marshal(fields); err == nil {
		err = bson.UnmarshalExtJSON(line, true, &doc)
	}
	return doc, err
}

// dump returns a file's content for each collection.
func dump(ctx context.Context, db *mongo.Database) (map[string][]byte, error) {
	names, err := db.ListCollectionNames(ctx, bson.M{})
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range names {
		// Reeve's own binaries are too large to keep.
		cursor, err := db.Collection(name).Find(ctx, bson.M{"_id": bson.M{"$not": bson.M{"$regex": "^builds/"}}}, options.Find().SetSort(bson.M{"_id": 1}))
		if err != nil {
			return nil, err
		}
		var docs []bson.Raw
		if err := cursor.All(ctx, &docs); err != nil {
			return nil, err
		}
		for _, doc := range docs {
			line, err := encode(doc)
			if err != nil {
				return nil, err
			}
			files[name+".jsonl"] = append(append(files[name+".jsonl"], line...), '\n')
		}
	}
	return files, nil
}

// load replaces the collections with those in dir, and returns their documents.
func load(ctx context.Context, db *mongo.Database, dir string) (map[string][]bson.M, error) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	all := map[string][]bson.M{}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(data) {
			doc, err := decode(line)
			if err != nil {
				return nil, err
			}
			all[name] = append(all[name], doc)
		}
		if _, err := db.Collection(name).DeleteMany(ctx, bson.M{}); err != nil {
			return nil, err
		}
		if _, err := db.Collection(name).InsertMany(ctx, all[name]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

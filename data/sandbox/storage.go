package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/storage/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type objectKey struct{ bucket, name string }

type object struct {
	body       string
	generation int64
	updated    time.Time
}

// put writes an object. Those of the distant past are not kept.
func (s *Sandbox) put(key objectKey, body string) {
	if s.recent() {
		s.objects[key] = &object{body, s.next(), s.now}
	}
}

func (s *Sandbox) objectNames(bucket, prefix string) (names []string) {
	for key := range s.objects {
		if key.bucket == bucket && strings.HasPrefix(key.name, prefix) {
			names = append(names, key.name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *Sandbox) describe(key objectKey) *storage.Object {
	o := s.objects[key]
	return &storage.Object{Bucket: key.bucket, Name: key.name, Generation: o.generation, Size: uint64(len(o.body)), Updated: o.updated.Format(time.RFC3339Nano)}
}

// precondition checks a generation; 0 stands for an object that does not exist.
func (s *Sandbox) precondition(key objectKey, want string) error {
	if have := cmp.Or(s.objects[key], &object{}).generation; want != "" && want != strconv.FormatInt(have, 10) {
		return status.Error(codes.FailedPrecondition, "A precondition did not hold for "+key.name)
	}
	return nil
}

// existing returns the object that a request's path names.
func (s *Sandbox) existing(r *http.Request, precondition string) (objectKey, error) {
	key := objectKey{r.PathValue("bucket"), r.PathValue("object")}
	if s.objects[key] == nil {
		return key, notFound(key.name)
	}
	return key, s.precondition(key, r.FormValue(precondition))
}

func (s *Sandbox) listObjects(r *http.Request) ([]byte, error) {
	bucket, prefix := r.PathValue("bucket"), r.FormValue("prefix")
	names, next, err := pageOf(s.objectNames(bucket, prefix), restPaging(r, "maxResults", prefix, 1000))
	if err != nil {
		return nil, err
	}
	reply := storage.Objects{NextPageToken: next}
	for _, name := range names {
		reply.Items = append(reply.Items, s.describe(objectKey{bucket, name}))
	}
	return json.Marshal(reply)
}

func (s *Sandbox) getObject(r *http.Request) ([]byte, error) {
	key, err := s.existing(r, "ifGenerationMatch")
	switch {
	case err != nil:
		return nil, err
	case r.FormValue("alt") == "media":
		return []byte(s.objects[key].body), nil
	}
	return json.Marshal(s.describe(key))
}

func (s *Sandbox) deleteObject(r *http.Request) ([]byte, error) {
	key, err := s.existing(r, "ifGenerationMatch")
	if err == nil {
		delete(s.objects, key)
	}
	return nil, err
}

func (s *Sandbox) rewriteObject(r *http.Request) ([]byte, error) {
	from, err := s.existing(r, "ifSourceGenerationMatch")
	to := objectKey{r.PathValue("toBucket"), r.PathValue("toObject")}
	if err = cmp.Or(err, s.precondition(to, r.FormValue("ifGenerationMatch"))); err != nil {
		return nil, err
	}
	s.put(to, s.objects[from].body)
	return json.Marshal(storage.RewriteResponse{Done: true, Resource: s.describe(to)})
}

func (s *Sandbox) createObject(r *http.Request) ([]byte, error) {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	reader := multipart.NewReader(r.Body, parameters["boundary"])
	var parts [][]byte
	for part, err := reader.NextPart(); err == nil; part, err = reader.NextPart() {
		content, _ := io.ReadAll(part)
		parts = append(parts, content)
	}
	var described storage.Object
	if len(parts) != 2 || json.Unmarshal(parts[0], &described) != nil || described.Name == "" {
		return nil, invalid(errors.New("only multipart uploads are served"))
	}
	key := objectKey{r.PathValue("bucket"), described.Name}
	if err := s.precondition(key, r.URL.Query().Get("ifGenerationMatch")); err != nil {
		return nil, err
	}
	s.put(key, string(parts[1]))
	return json.Marshal(s.describe(key))
}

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
		s.objects[key] = &object{body: body, generation: s.next(), updated: s.now}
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
	return &storage.Object{
		Bucket: key.bucket, Name: key.name, Generation: o.generation,
		Size: uint64(len(o.body)), Updated: o.updated.Format(time.RFC3339Nano),
	}
}

// checkBucket knows the fleet's bucket. A recording does not say which exist.
func (s *Sandbox) checkBucket(name string) error {
	if name != s.fleet.Bucket && s.options.Recording == nil {
		return status.Error(codes.NotFound, "The specified bucket does not exist.")
	}
	return nil
}

// storageWrite loses the reply to a write that took effect, if that fault is on.
func (s *Sandbox) storageWrite(write restHandler) restHandler {
	return func(r *http.Request) ([]byte, error) {
		body, err := write(r)
		if err == nil && s.faults.loseStorageReplies {
			return nil, status.Error(codes.Unavailable, "The connection was lost")
		}
		return body, err
	}
}

// precondition checks a generation; 0 stands for an object that does not exist.
func (s *Sandbox) precondition(key objectKey, want string) error {
	have := cmp.Or(s.objects[key], &object{}).generation
	if want != "" && want != strconv.FormatInt(have, 10) {
		return status.Error(codes.FailedPrecondition, "A precondition did not hold for "+key.name)
	}
	return nil
}

// existing returns the object that a request's path names. The error is the
// same whether the object or its bucket is missing, as Google's can be.
func (s *Sandbox) existing(r *http.Request, precondition string) (objectKey, error) {
	key := objectKey{bucket: r.PathValue("bucket"), name: r.PathValue("object")}
	if s.objects[key] == nil {
		return key, status.Errorf(codes.NotFound, "No such object: %s/%s", key.bucket, key.name)
	}
	return key, s.precondition(key, r.FormValue(precondition))
}

func (s *Sandbox) listObjects(r *http.Request) ([]byte, error) {
	bucket, prefix := r.PathValue("bucket"), r.FormValue("prefix")
	if err := s.checkBucket(bucket); err != nil {
		return nil, err
	}
	p := restPaging(r, "maxResults", prefix, pageSizes{usual: 1000, most: 1000})
	names, next, err := pageOf(s.objectNames(bucket, prefix), p)
	if err != nil {
		return nil, err
	}
	reply := storage.Objects{NextPageToken: next}
	for _, name := range names {
		reply.Items = append(reply.Items, s.describe(objectKey{bucket: bucket, name: name}))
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

func (s *Sandbox) moveObject(r *http.Request) ([]byte, error) {
	from, err := s.existing(r, "ifSourceGenerationMatch")
	if err != nil {
		return nil, err
	}
	to := objectKey{bucket: from.bucket, name: r.PathValue("toObject")}
	if err := s.precondition(to, r.FormValue("ifGenerationMatch")); err != nil {
		return nil, err
	}
	s.put(to, s.objects[from].body)
	delete(s.objects, from)
	return json.Marshal(s.describe(to))
}

func (s *Sandbox) createObject(r *http.Request) ([]byte, error) {
	parts, err := uploadParts(r)
	var described storage.Object
	if err != nil || len(parts) != 2 || json.Unmarshal(parts[0], &described) != nil || described.Name == "" {
		return nil, invalid(errors.New("only multipart uploads are served"))
	}
	key := objectKey{bucket: r.PathValue("bucket"), name: described.Name}
	if err := s.checkBucket(key.bucket); err != nil {
		return nil, err
	}
	if err := s.precondition(key, r.URL.Query().Get("ifGenerationMatch")); err != nil {
		return nil, err
	}
	s.put(key, string(parts[1]))
	return json.Marshal(s.describe(key))
}

func uploadParts(r *http.Request) (parts [][]byte, err error) {
	_, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	reader := multipart.NewReader(r.Body, parameters["boundary"])
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return parts, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, content)
	}
}

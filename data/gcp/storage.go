package gcp

import (
	"context"
	"io"
	"strings"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"headroom/data"
)

// Markers and locks are small; this only stops a wrong path from filling memory.
const largestMarker = 1 << 20

func object(bucket string, o *storage.Object) data.Object {
	updated, _ := time.Parse(time.RFC3339Nano, o.Updated)
	return data.Object{Bucket: bucket, Name: o.Name, Generation: o.Generation, Size: int64(o.Size), Updated: updated}
}

// ReadObject returns an object and the start of its content.
func (c *Client) ReadObject(ctx context.Context, bucket, name string) (data.Object, string, error) {
	found, err := call(ctx, c, storageRead, read, func(ctx context.Context) (*storage.Object, error) {
		return c.storage.Objects.Get(bucket, name).Context(ctx).Do()
	})
	if err != nil {
		return data.Object{}, "", err
	}
	body, err := call(ctx, c, storageRead, read, func(ctx context.Context) ([]byte, error) {
		reply, err := c.storage.Objects.Get(bucket, name).IfGenerationMatch(found.Generation).Context(ctx).Download()
		if err != nil {
			return nil, err
		}
		defer func() { _ = reply.Body.Close() }()
		return io.ReadAll(io.LimitReader(reply.Body, largestMarker))
	})
	return object(bucket, found), string(body), err
}

// Objects lists every object under a prefix.
func (c *Client) Objects(ctx context.Context, bucket, prefix string) ([]data.Object, error) {
	return collect(ctx, c, storageRead, func(ctx context.Context, token string) ([]*storage.Object, string, error) {
		reply, err := c.storage.Objects.List(bucket).Prefix(prefix).MaxResults(largePage).PageToken(token).Context(ctx).Do()
		if err != nil {
			return nil, "", err
		}
		return reply.Items, reply.NextPageToken, nil
	}, func(o *storage.Object) data.Object { return object(bucket, o) })
}

// MoveObject renames one generation of an object. It never overwrites, and it
// removes the source only once the copy exists. It is the only call that deletes.
func (c *Client) MoveObject(ctx context.Context, from data.Object, to string) error {
	for token, done := "", false; !done; {
		reply, err := call(ctx, c, storageWrite, safeWrite, func(ctx context.Context) (*storage.RewriteResponse, error) {
			rewrite := c.storage.Objects.Rewrite(from.Bucket, from.Name, from.Bucket, to, nil).
				IfSourceGenerationMatch(from.Generation).IfGenerationMatch(0).Context(ctx)
			if token != "" {
				rewrite.RewriteToken(token)
			}
			return rewrite.Do()
		})
		if err != nil {
			return err
		}
		if token, done = reply.RewriteToken, reply.Done; !done && token == "" {
			return &data.Fault{Kind: data.Transient, Service: storageWrite.name, Message: "a copy neither ended nor went on"}
		}
	}
	_, err := call(ctx, c, storageWrite, safeWrite, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, c.storage.Objects.Delete(from.Bucket, from.Name).IfGenerationMatch(from.Generation).Context(ctx).Do()
	})
	if data.IsFault(err, data.NotFound) { // an earlier attempt's reply was lost
		return nil
	}
	return err
}

// CreateObject writes a JSON object that must not exist yet.
func (c *Client) CreateObject(ctx context.Context, bucket, name, body string) error {
	_, err := call(ctx, c, storageWrite, safeWrite, func(ctx context.Context) (*storage.Object, error) {
		return c.storage.Objects.Insert(bucket, &storage.Object{Name: name}).IfGenerationMatch(0).
			Media(strings.NewReader(body), googleapi.ContentType("application/json"), googleapi.ChunkSize(0)).Context(ctx).Do()
	})
	return err
}

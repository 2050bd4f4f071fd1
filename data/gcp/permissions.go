package gcp

import (
	"context"

	"google.golang.org/api/cloudresourcemanager/v1"
)

// HeldPermissions returns those of the permissions that the caller has on the
// project. Asking changes nothing.
func (c *Client) HeldPermissions(ctx context.Context, permissions []string) ([]string, error) {
	reply, err := call(ctx, c, projectsRead, read, func(ctx context.Context) (*cloudresourcemanager.TestIamPermissionsResponse, error) {
		return c.projects.Projects.TestIamPermissions(c.project, &cloudresourcemanager.TestIamPermissionsRequest{Permissions: permissions}).Context(ctx).Do()
	})
	if err != nil {
		return nil, err
	}
	return reply.Permissions, nil
}

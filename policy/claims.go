package policy

import (
	"regexp"
	"strings"
)

var claimsURL = regexp.MustCompile(`^gs://([a-z0-9][a-z0-9._-]+[a-z0-9])(?:/(\S*))?$`)

// ClaimsFolder splits storage.claims. The bucket is empty if claims are off,
// and the prefix has no slash at either end.
func (s Storage) ClaimsFolder() (bucket, prefix string) {
	parts := claimsURL.FindStringSubmatch(s.Claims)
	if parts == nil {
		return "", ""
	}
	return parts[1], strings.Trim(parts[2], "/")
}

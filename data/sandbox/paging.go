package sandbox

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// pageSizes are a method's default and largest page.
type pageSizes struct{ usual, most int }

// paging is one request for a page. A token is good only for the same query.
type paging struct {
	query, token string
	size         int
	pageSizes
}

type pagedRequest interface {
	GetPageToken() string
	GetPageSize() int32
}

func rpcPaging(request pagedRequest, query string, sizes pageSizes) paging {
	return paging{query: query, token: request.GetPageToken(), size: int(request.GetPageSize()), pageSizes: sizes}
}

func restPaging(r *http.Request, sizeName, query string, sizes pageSizes) paging {
	size, _ := strconv.Atoi(r.FormValue(sizeName)) // without one, the default applies
	return paging{query: r.URL.Path + query, token: r.FormValue("pageToken"), size: size, pageSizes: sizes}
}

// tokenFor returns the token of a position in this query.
func (p paging) tokenFor(position string) string {
	return fmt.Sprintf("%08x.%s", crc32.ChecksumIEEE([]byte(p.query)), position)
}

func (p paging) position() (string, error) {
	position, ours := strings.CutPrefix(p.token, p.tokenFor(""))
	if p.token != "" && !ours || p.size < 0 {
		return "", status.Error(codes.InvalidArgument, "The page token does not match the request")
	}
	return position, nil
}

func (p paging) limit() int {
	if p.size == 0 {
		return p.usual
	}
	return min(p.size, p.most)
}

// pageOf cuts a page by offset, so that rows shift when the list changes.
func pageOf[T any](all []T, p paging) (page []T, next string, err error) {
	position, err := p.position()
	if err != nil {
		return nil, "", err
	}
	from, _ := strconv.Atoi(position) // the first page has no position
	from = min(max(from, 0), len(all))
	to := min(from+p.limit(), len(all))
	if to < len(all) {
		next = p.tokenFor(strconv.Itoa(to))
	}
	return all[from:to], next, nil
}

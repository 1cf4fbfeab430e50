// Package console serves the operator's web console from files embedded in the binary.
//
// The files are the same for everyone and hold no data, so they need no token: the page gets all that it shows
// from /admin/, with the token that the operator gives it.
package console

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fasthttp"
)

// Prefix is where the console is served.
const Prefix = "/console/"

// policy lets the page load and call its own origin only, and makes the browser refuse to parse any string as
// markup, so that a member's name cannot become script even through a mistake in the page.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed assets
var assets embed.FS

// contentTypes does not rely on the host's MIME tables: browsers refuse a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Serve answers a GET for /console or for a path under Prefix.
func Serve(ctx *fasthttp.RequestCtx) {
	name, ok := strings.CutPrefix(string(ctx.Path()), Prefix)
	if !ok {
		// A relative target stays right behind a sidecar, whose address the backend does not know.
		ctx.Response.Header.Set(fasthttp.HeaderLocation, strings.TrimPrefix(Prefix, "/"))
		ctx.SetStatusCode(fasthttp.StatusFound)
		return
	}
	if name == "" {
		name = "index.html"
	}
	content, err := fs.ReadFile(assets, "assets/"+name)
	if err != nil {
		ctx.Error("The console has no such file.", fasthttp.StatusNotFound)
		return
	}
	etag := fmt.Sprintf(`"%x"`, xxhash.Sum64(content))
	header := &ctx.Response.Header
	header.Set(fasthttp.HeaderContentSecurityPolicy, policy)
	header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	header.Set(fasthttp.HeaderReferrerPolicy, "no-referrer")
	header.Set(fasthttp.HeaderCacheControl, "no-cache")
	header.Set(fasthttp.HeaderETag, etag)
	if string(ctx.Request.Header.Peek(fasthttp.HeaderIfNoneMatch)) == etag {
		ctx.SetStatusCode(fasthttp.StatusNotModified)
		return
	}
	ctx.SetContentType(contentTypes[path.Ext(name)])
	ctx.SetBody(content)
}

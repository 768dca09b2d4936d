// Package httpx holds the HTTP habits that several packages share.
package httpx

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// RetryAfter reads either form of the header, and heeds an hour at most.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 3600) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's own clock, if it gives it, spares us any skew.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(at.Sub(now), 0), time.Hour)
}

// Escape makes text mean only itself in any part of a URL. url.PathEscape
// leaves : and =, which some APIs read as a verb or a parameter.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// EscapePath is Escape that leaves slashes and colons, for a part of a path.
func EscapePath(text string) string { return pathMarks.Replace(Escape(text)) }

var pathMarks = strings.NewReplacer("%2F", "/", "%3A", ":")

// The media types of forms.
const (
	Form      = "application/x-www-form-urlencoded"
	Multipart = "multipart/form-data"
)

// MediaType is a Content-Type without its parameters, in lower case.
func MediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// IsJSON reports whether a media type is JSON or built on it.
func IsJSON(media string) bool {
	return strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")
}

package gateway

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"sync"

	"github.com/skillbus/skillbus/docs"
	"github.com/skillbus/skillbus/internal/document"
)

const openAPIPath = "/v1/openapi.json"

var fileRef = regexp.MustCompile(`\{\s*"\$ref"\s*:\s*"(schemas/[a-z-]+\.json)"\s*\}`)

// openAPI is docs/openapi.yaml as one JSON document, with the schemas' files in it.
var openAPI = sync.OnceValues(func() (json.RawMessage, error) {
	const name = "openapi.yaml"
	text, err := docs.API.ReadFile(name)
	values, faults := document.ParseList(name, text, "")
	if err := errors.Join(append(faults, err)...); err != nil {
		return nil, err
	}
	whole := fileRef.ReplaceAllFunc(values[0].JSON, func(ref []byte) []byte {
		schema, missing := docs.API.ReadFile(string(fileRef.FindSubmatch(ref)[1]))
		err = errors.Join(err, missing)
		return schema
	})
	return whole, err
})

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	whole, err := openAPI()
	if err := answer(w, whole, err); err != nil {
		refuse(w, err)
	}
}

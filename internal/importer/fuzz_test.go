package importer_test

import (
	"path/filepath"
	"testing"

	"github.com/skillbus/skillbus/internal/fuzztest"
	"github.com/skillbus/skillbus/internal/importer"
	"github.com/skillbus/skillbus/skills"
)

// wantImportLoads imports a file, and checks that just what is reported as imported loads.
func wantImportLoads(t *testing.T, name, text string) {
	fuzztest.Quick(t)
	dir := filepath.Join(t.TempDir(), "out")
	report, err := importer.Import(t.Context(), importer.Options{Source: fuzztest.File(t, name, text), Dir: dir})
	if err != nil {
		return
	}
	imported := 0
	for _, outcome := range report.Skills {
		if outcome.Status != importer.Skipped {
			imported++
		}
	}
	if loaded, problems := skills.Load(dir); len(loaded) != imported || imported > 0 && problems != nil {
		t.Errorf("of %d skills, %d load: %v", imported, len(loaded), problems)
	}
}

func FuzzSkillMD(f *testing.F) {
	f.Add("---\nname: Fix it\ndescription: Use it: when\n  asked\nversion: 1.2\ntags: a, b\nallowed-tools: [Read]\nmetadata: {author: x}\n---\n# Fix\n```sh\nscripts/a.sh\n```\n")
	f.Add("# 标题\n\nFirst paragraph.\n")
	f.Fuzz(func(t *testing.T, text string) { wantImportLoads(t, "SKILL.md", text) })
}

func FuzzOpenAPI(f *testing.F) {
	f.Add(`{"openapi":"3.0.0","servers":[{"url":"https://{r}.example.com","variables":{"r":{"default":"a"}}}],"security":[{"k":[]}],"paths":{"/p/{id}":{"put":{
"parameters":[{"name":"id","in":"path","schema":{"type":"integer","minimum":1,"exclusiveMinimum":true}},{"name":"t","in":"query","explode":false,"schema":{"type":"array"}}],
"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/P"}}}}}}},"components":{"securitySchemes":{"k":{"type":"apiKey","in":"header","name":"K"}},
"schemas":{"P":{"allOf":[{"required":["a"]}],"properties":{"a":{"$ref":"#/components/schemas/P"},"b":{"type":"string","nullable":true,"pattern":"(?=a)","enum":["x"]}}}}}}`)
	f.Add(`{"swagger":"2.0","host":"example.com","basePath":"/v1","securityDefinitions":{"b":{"type":"basic"}},"paths":{"/a":{"post":{"operationId":"addA","summary":"Adds.",
"parameters":[{"name":"f","in":"formData","type":"array","items":{"type":"string"},"collectionFormat":"csv"}]},"get":{"parameters":[{"name":"b","in":"body","schema":{}}]}}}}`)
	f.Fuzz(func(t *testing.T, text string) { wantImportLoads(t, "api.json", text) })
}

func FuzzMCPTools(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","result":{"tools":[{"name":"getTime","title":"Get the time","annotations":{"readOnlyHint":true},"outputSchema":{"type":"object"},
"inputSchema":{"type":"object","required":["z"],"properties":{"z":{"type":["str","null"],"default":1,"items":[{"$ref":"#/$defs/a"}]}},"$defs":{"a":{"anyOf":[true]}}}},{"name":"get_time"}]}}`)
	f.Fuzz(func(t *testing.T, text string) { wantImportLoads(t, "tools.json", text) })
}

package data_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/data"
	"headroom/testdata/fixture"
)

func TestSecretsAreMasked(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{`{"api_key": "hunter2", "n": 9007199254740993}`, `{"api_key": "***", "n": 9007199254740993}`},
		{`{"credentials": {"a": "hun}ter2"}, "Password": 1234}`, `{"credentials": "***", "Password": "***"}`},
		{`{"inner": "{\"access_token\": \"hunter2\"}"}`, `{"inner": "{\"access_token\": \"***\"}"}`},
		{`{"inner": "{\"secrets\": [\"a\"], \"n\": 1}"}`, `{"inner": "{\"secrets\": \"***\", \"n\": 1}"}`},
		{`[{"name": "DB_PASSWORD", "value": "hunter2"}]`, `[{"name": "DB_PASSWORD", "value": "***"}]`},
		{`GET https://h/o?X-Goog-Signature=a1&alt=media failed`, `GET https://h/o?X-Goog-Signature=***&alt=media failed`},
		{`postgres://app:a1@db/x, Authorization: Bearer a1b2c3`, `postgres://app:***@db/x, Authorization: Bearer ***`},
		{`{"tokens": ["a"], "db_pass": "a", "auth": "a"}`, `{"tokens": "***", "db_pass": "***", "auth": "***"}`},
		{`{"gemini_key": "0123456789abcdef"}`, `{"gemini_key": "***"}`},
		{`["--password", "a", {"value": "a", "name": "API_TOKEN"}]`, `["--password", "***", {"value": "***", "name": "API_TOKEN"}]`},
		{`run --token a, password = b, secret: c1 Bearer abcdefgh`, `run --token *** password = *** secret: *** Bearer ***`},
		{`{"token": "cut off in the mid`, `{"token": "***`},
		{`password: "x y" was refused`, `password: "***" was refused`},
		{`api_key: 'x' was refused`, `api_key: '***' was refused`},
		{`secret_key: x was refused`, `secret_key: *** was refused`},
		{"Cookie: session=x; theme=dark\nAccept: all", "Cookie: ***\nAccept: all"},
		{`curl -u a:x https://h`, `curl -u a:*** https://h`},
		{`curl --user "a:x" https://h`, `curl --user "a:***" https://h`},
		{`used github_pat_11ABCDEFG0_abcdefghij here`, `used *** here`},
		{`used GOCSPX-abcdefghij_klm here`, `used *** here`},
		{`<password>x</password>`, `<password>***</password>`},
		{`{"message":"bad password: ","n":1}`, `{"message":"bad password: ","n":1}`},
	} {
		fixture.Equal(t, c.text, data.Mask(c.text), c.want)
	}
}

func TestWhatIsNoSecretStaysReadable(t *testing.T) {
	for _, text := range []string{
		`Basic Setup failed at object_key: scenes/a/b.usd, token: expired`,
		`{"max_tokens": 100, "scene_id": "token_room", "key": "k", "has_token": false}`,
		`token_room: no mesh in scenes/token_room/usd, scene=token_room`,
		`oauth: the bypass: failed, at step pass: 2`,
		`max_tokens=100`,
	} {
		fixture.Equal(t, "masked", data.Mask(text), text)
	}
}

func TestASecretIsMaskedUnderAnyQuotingAndSeparator(t *testing.T) {
	names := []string{"password", "API_KEY", "secret_key", "x-api-key", "clientSecret", "db.passwd", "access_token", "Cookie"}
	quotes := []string{"", `"`, `'`, "`"}
	separators := []string{":", ": ", " : ", "=", " = ", " => ", " := ", ":\t"}
	rapid.Check(t, func(t *rapid.T) {
		nameQuote := rapid.SampledFrom(quotes).Draw(t, "the name's quote")
		valueQuote := rapid.SampledFrom(quotes).Draw(t, "the value's quote")
		text := "failed with " + nameQuote + rapid.SampledFrom(names).Draw(t, "name") + nameQuote +
			rapid.SampledFrom(separators).Draw(t, "separator") + valueQuote + "xyzzy" + valueQuote + "\nnext line"
		depth := rapid.IntRange(0, 3).Draw(t, "depth in JSON")
		for range depth {
			wrapped, _ := json.Marshal(map[string]string{"message": text})
			text = string(wrapped)
		}
		masked := data.Mask(text)
		switch {
		case strings.Contains(masked, "xyzzy"):
			t.Fatalf("the secret shows in %s", masked)
		case !strings.Contains(masked, "next line"):
			t.Fatalf("too much is masked in %s", masked)
		case depth > 0 && !json.Valid([]byte(masked)):
			t.Fatalf("%s is no longer JSON", masked)
		}
	})
}

func FuzzMaskedJSONIsStillJSON(f *testing.F) {
	f.Add(`{"token": {"a": ["}"]}, "m": "password: \"x\" pwd='", "secret": 1e3}`)
	f.Add(`["--token", "a\\", "api_key: \\\"x", {"name": "token", "value": "\""}]`)
	f.Fuzz(func(t *testing.T, text string) {
		if masked := data.Mask(text); json.Valid([]byte(text)) && !json.Valid([]byte(masked)) {
			t.Errorf("%s became %s", text, masked)
		}
	})
}

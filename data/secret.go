package data

import "headroom/data/internal/secret"

// Mask hides tokens, passwords and the signatures of URLs. Everything else
// stays as it is, so masked JSON is still JSON.
func Mask(text string) string { return secret.Mask(text) }

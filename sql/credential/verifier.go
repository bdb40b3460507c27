package credential

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

// These are PostgreSQL's, and so those of the verifiers that psql's \password makes.
const (
	saltSize   = 16
	iterations = 4096
)

// NewVerifier returns a password's SCRAM-SHA-256 verifier, in PostgreSQL's form, with a fresh salt.
func NewVerifier(password string) (string, error) {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // It never fails.
	keys, err := deriveKeys(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(keys.StoredKey), encode(keys.ServerKey)), err
}

// Matches reports whether keys are those of a password.
func Matches(keys scram.StoredCredentials, password string) bool {
	derived, err := deriveKeys(password, keys.KeyFactors)
	return err == nil && hmac.Equal(derived.StoredKey, keys.StoredKey)
}

func deriveKeys(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients use a password that SASLprep rejects as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	return client.GetStoredCredentialsWithError(factors)
}

var verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d{1,9}):([^$:]+)\$([^$:]+):([^$:]+)$`)

// ParseVerifier reads a verifier, and reports whether the text is one.
func ParseVerifier(text string) (keys scram.StoredCredentials, ok bool) {
	match := verifierForm.FindStringSubmatch(text)
	if match == nil {
		return keys, false
	}
	var parts [3][]byte
	for i := range parts {
		var err error
		if parts[i], err = base64.StdEncoding.DecodeString(match[i+2]); err != nil {
			return keys, false
		}
	}
	keys.Iters, _ = strconv.Atoi(match[1]) // Nine digits fit.
	keys.Salt, keys.StoredKey, keys.ServerKey = string(parts[0]), parts[1], parts[2]
	return keys, keys.Iters > 0 && len(keys.StoredKey) == sha256.Size && len(keys.ServerKey) == sha256.Size
}

// Decoy returns keys that no password matches. To a client that does not know
// seed they look like a user's own, as each name always gets the same salt.
func Decoy(seed, user string) scram.StoredCredentials {
	mac := hmac.New(sha256.New, []byte(seed))
	mac.Write([]byte(user))
	unmatched := make([]byte, sha256.Size)
	return scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltSize]), Iters: iterations},
		StoredKey:  unmatched, ServerKey: unmatched,
	}
}

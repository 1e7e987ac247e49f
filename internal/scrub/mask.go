package scrub

import (
	"net/url"
	"slices"
	"strings"
	"sync"
)

// A Mask hides credentials in single lines, such as those of a log. It is safe for concurrent use.
type Mask struct {
	mu       sync.Mutex
	scrubber *Scrubber
}

// NewMask hides what gives itself away as a credential.
func NewMask() *Mask { return &Mask{scrubber: New(Options{})} }

// Hide adds secrets to hide from now on. Of a connection string it also hides the password alone.
func (m *Mask) Hide(secrets ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		m.scrubber.seek(Prints(secret))
		if u, err := url.Parse(secret); err == nil {
			if password, _ := u.User.Password(); len(password) >= minAnywhere {
				m.scrubber.seek(Prints(password))
			}
		}
	}
}

// Text cleans one line.
func (m *Mask) Text(line string) string { return m.clean((*Scrubber).prose, line) }

// URL cleans a request's target or a whole URL.
func (m *Mask) URL(address string) string { return m.clean((*Scrubber).url, address) }

func (m *Mask) clean(how func(s *Scrubber, where, text string) string, text string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scrubber.learned.reset()
	return how(m.scrubber, "", text)
}

// SecretsIn returns the values of those NAME=value settings that are named, or
// that a name such as MAIL_PASSWORD marks as a credential.
func SecretsIn(environment, named []string) (secrets []string) {
	for _, setting := range environment {
		name, value, _ := strings.Cut(setting, "=")
		// A word or a path is an ordinary setting, such as AUTH=database or PWD.
		likely := IsCredential(name) && len(value) >= minAnywhere && strings.ContainsAny(value, "0123456789") && !strings.ContainsAny(value[:3], `/\`)
		if likely || slices.Contains(named, name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

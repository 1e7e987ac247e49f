package ngrok

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"go.yaml.in/yaml/v4"
)

// TokenEnv is the environment variable that holds an authtoken.
const TokenEnv = "NGROK_AUTHTOKEN"

// An Account says how to reach ngrok, and as whom.
type Account struct {
	Token      string `json:"-"`
	ConnectURL string // host and port; empty for ngrok's own
	ConnectCAs string // "trusted" or empty for ngrok's root, "host" for the system's, or a PEM file
	ProxyURL   string `json:"-"`
}

// String leaves out the secrets, so that printing an Account cannot leak them.
func (Account) String() string { return "ngrok account" }

// Lookup fills the blanks of an account from this process's environment and
// then from the ngrok agent's configuration file. The token may stay empty.
func Lookup(given Account) (Account, error) {
	saved, err := readConfig(configFiles())
	if err != nil {
		return Account{}, err
	}
	return Account{
		Token:      cmp.Or(strings.TrimSpace(given.Token), strings.TrimSpace(os.Getenv(TokenEnv)), saved.Token),
		ConnectURL: cmp.Or(given.ConnectURL, saved.ConnectURL),
		ConnectCAs: cmp.Or(given.ConnectCAs, saved.ConnectCAs),
		ProxyURL:   cmp.Or(given.ProxyURL, saved.ProxyURL),
	}, nil
}

// configFiles lists where the agent keeps its configuration, the present place first.
func configFiles() []string {
	var files []string
	dir := os.Getenv("XDG_CONFIG_HOME")
	if dir == "" && runtime.GOOS == "windows" {
		dir = os.Getenv("LocalAppData")
	} else if dir == "" {
		dir, _ = os.UserConfigDir()
	}
	if dir != "" {
		files = append(files, filepath.Join(dir, "ngrok", "ngrok.yml"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ngrok2", "ngrok.yml"))
	}
	return files
}

// agentConfig holds the keys of version 2, at the top, and of version 3.
type agentConfig struct {
	Authtoken  string `yaml:"authtoken"`
	ServerAddr string `yaml:"server_addr"`
	RootCAs    string `yaml:"root_cas"`
	ProxyURL   string `yaml:"proxy_url"`
	Agent      struct {
		Authtoken  string `yaml:"authtoken"`
		ConnectURL string `yaml:"connect_url"`
		ConnectCAs string `yaml:"connect_cas"`
		ProxyURL   string `yaml:"proxy_url"`
	} `yaml:"agent"`
}

var yamlLine = regexp.MustCompile(` line \d+`)

// readConfig reads the first of the files that exists.
func readConfig(files []string) (Account, error) {
	for _, file := range files {
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return Account{}, fmt.Errorf("read the ngrok agent's configuration: %w", err)
		}
		var c agentConfig
		if err := yaml.Unmarshal(data, &c); err != nil {
			// The library's message may quote the token.
			return Account{}, fmt.Errorf("%s%s is not a valid ngrok configuration; \"ngrok config check\" says why", file, yamlLine.FindString(err.Error()))
		}
		return Account{
			Token:      strings.TrimSpace(cmp.Or(c.Agent.Authtoken, c.Authtoken)),
			ConnectURL: cmp.Or(c.Agent.ConnectURL, c.ServerAddr),
			ConnectCAs: cmp.Or(c.Agent.ConnectCAs, c.RootCAs),
			ProxyURL:   cmp.Or(c.Agent.ProxyURL, c.ProxyURL),
		}, nil
	}
	return Account{}, nil
}

// roots returns the certificates to trust; nil means ngrok's own root.
func (a Account) roots() (*x509.CertPool, error) {
	switch a.ConnectCAs {
	case "", "trusted":
		return nil, nil
	case "host":
		return x509.SystemCertPool()
	}
	data, err := os.ReadFile(a.ConnectCAs)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no PEM certificate", a.ConnectCAs)
	}
	return pool, nil
}
